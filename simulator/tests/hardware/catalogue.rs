//! The instructions whose meaning is checked against the hardware.

use crate::numbers::Error::{self, Absolute, Either, Relative};

/// PTX that computes `%r` from `%a` to `%d`, and the types of those five, the result's first.
pub struct Case {
    pub ptx: String,
    pub types: Vec<String>,
    /// `None` if it has one exact answer.
    pub error: Option<Error>,
}

/// Each line is `types: PTX`. `<x y>` repeats the line for each choice, which `$` stands for
/// afterwards, and `<<x y>>` does the same for `@@`. A bare opcode gets its operands in order.
///
/// `red.shared` on a pair of halves is left out. With these operands `ptxas` 13.0 takes the upper
/// half from the wrong register, so the card's answer is wrong.
const TEMPLATES: &str = "
    $ $ $: <<add sub min max div rem mul.lo mul.hi>>.<s16 u16 s32 u32 s64 u64>
    $ $ $ $: <<mad.lo mad.hi sad>>.<s16 s32 u32 s64 u64>
    $ $: <<abs neg>>.<s16 s32 s64>
    s32 s32 s32: <add sub>.sat.s32
    b64 $ $: mul.wide.<s32 u32>
    b32 $ $: mul.wide.<s16 u16>
    b64 $ $ b64: mad.wide.<s32 u32>
    $ $ $: mul24.<<lo hi>>.<s32 u32>
    $ $ $ $: mad24.<<lo hi>>.<s32 u32>
    $ $ $ $ $: <<add sub>>.cc.<u32 u64> %r, %a, %b; @@c.$ %r, %c, %d
    u32 u32 u32 u32 u32: <add sub>.cc.u32 %r, %a, %b; $c.cc.u32 %r, %c, %d; $c.u32 %r, 0, 0
    u32 u32 u32 u32 u32: mad.lo.cc.u32 %r, %a, %b, %c; madc.hi.u32 %r, %a, %b, %d
    $ $ $: <<and or xor>>.<pred b16 b32 b64>
    $ $: <<not mov>>.<pred b16 b32 b64>
    $ $: <<cnot brev>>.<b32 b64>
    u32 $: <<popc clz>>.<b32 b64>
    u32 $: <<bfind bfind.shiftamt>>.<u32 s32 u64 s64>
    $ $ count: shl.<b16 b32 b64>
    $ $ count: shr.<u16 s16 u32 s32 u64 s64>
    b32 b32 b32 count: shf.<<l r>>.<wrap clamp>.b32
    $ $ byte byte: bfe.<u32 s32 u64 s64>
    $ $ $ byte byte: bfi.<b32 b64>
    b32 count count: bmsk.<clamp wrap>.b32
    $ $ count: szext.<<clamp wrap>>.<u32 s32>
    b32 b32 b32 b32: prmt.<b32 b32.f4e b32.b4e b32.rc8 b32.ecl b32.ecr b32.rc16>
    b32 b32 b32 b32: lop3.b32 %r, %a, %b, %c, <0x1a 0x96 0xe8>
    b64 b32 b32: mov.b64 %r, {%a, %b}
    b64 b16 b16 b16 b16: mov.b64 %r, {%a, %b, %c, %d}
    b32 b64: mov.b64 {_, %r}, %a
    b16 b32: mov.b32 {%r, _}, %a
    pred $ $: setp.<<eq lt ge>>.<s16 s32 u32 s64 u64>
    pred u32 u32: setp.<ne le gt lo ls hi hs>.u32
    pred f32 f32: setp.<eq ne lt le gt ge equ neu ltu leu gtu geu num nan eq.ftz>.f32
    pred $ $: setp.<<lt geu>>.<f16 f64>
    pred s32 s32 pred: setp.lt.<and or xor>.s32 _|%r, %a, %b, !%c
    $ @@ @@: set.le.<u32 f32>.<<s32 f32>>
    $ $ $ pred: selp.<b16 b32 b64>
    b32 b32 b32 $: slct.b32.<s32 f32>
    f32 f32 f32: <<add sub mul div>>.<rn rz rm rp rn.ftz>.f32
    f64 f64 f64: <<add mul div>>.<rn rm>.f64
    f32 f32 f32: <add.sat mul.sat min max min.ftz copysign>.f32
    f64 f64 f64: <sub min max copysign>.f64
    $ $ $ $: fma.<<rn rz>>.<f32 f64>
    $ $: <<abs neg sqrt.rn rcp.rn>>.<f32 f64>
    $ $ $: <<add sub mul>>.<f16 f16x2>
    $ $ $ $: fma.rn.<f16 f16x2>
    $ @@: cvt.<u16 s32 u64 s64>.<<s16 u16 s32 u64>>
    b32 b32: cvt.<s32.s8 u32.u8 s8.s32 u8.u32 sat.u8.s32 sat.s8.s32 sat.u32.s32 sat.s32.u32>
    f32 $: cvt.<<rn rz rp>>.f32.<s32 u32 s64 u64>
    f64 $: cvt.rn.f64.<s32 u64>
    f16 s32: cvt.rn.f16.s32
    s32 f32: cvt.<rni rmi rpi rmi.ftz>.s32.f32
    $ @@: cvt.rzi.<s16 u16 s32 u32 s64 u64>.<<f32 f64>>
    $ $: cvt.<<rni rzi rmi rpi sat>>.<f32 f64>.$
    f32 f64: cvt.<rn rz rm rp rn.ftz>.f32.f64
    f16 $: cvt.<<rn rz>>.f16.<f32 f64>
    $ @@: cvt.<f32 f64>.<<f16>>
    f64 f32: cvt.<f64 ftz.f64>.f32
    b64 b64: st.global.b64 [%out], %a; ld.global.<s8 u8 s16 u16 s32 u32> %r, [%out+4]
    $ $ $: st.global.$ [%out], %a; red.global.<<add min max>>.<s32 u32 u64> [%out], %b; \
        ld.global.$ %r, [%out]
    u32 u32 u32: st.global.u32 [%out], %a; \
        red.global.<inc.u32 dec.u32 and.b32 or.b32 xor.b32> [%out], %b; ld.global.u32 %r, [%out]
    $ $ $: st.@@.$ [%@@], %a; red.<<global shared>>.add.<f32 f64> [%@@], %b; ld.@@.$ %r, [%@@]
    b32 b32 b32 b32: st.b32 [%out], %a; atom.cas.b32 %r, [%out], %b, %c; \
        atom.exch.b32 %r, [%out], %r
    b32 b32 byte: shfl.sync.<<up down bfly idx>>.b32 %r, %a, %b, <0 31 0x1800 0x181f 0x1c1f>, -1
    pred b32 byte b32: shfl.sync.<up down bfly idx>.b32 %a|%r, %a, %b, %c, -1
    pred pred: vote.sync.<all any uni>.pred %r, %a, -1
    b32 pred: vote.sync.ballot.b32 %r, !%a, -1
    b32 $: match.<<any all>>.sync.<b32 b64> %r, %a, -1
    u32 pred: bar.red.popc.u32 %r, 0, %a
    pred pred: bar.red.<and or>.pred %r, 0, %a
    u32: mov.u32 %r, <%laneid %lanemask_eq %lanemask_lt %lanemask_le \
        %lanemask_gt %lanemask_ge WARP_SZ>
    u32 u32 u32 u32: dp4a.<<s32 u32>>.<s32 u32>
    u32 u32 u32 u32: dp2a.<<lo hi>>.<s32.u32 u32.s32>
    b32 b32 lane: fns.b32 %r, %a, %b, <0 1 3 -1 -2>
    b32 b32 b32: <add.s16x2 min.u16x2 max.s16x2 min.relu.s16x2 max.relu.s32>
    b32 s32 s32: cvt.pack.sat.<u16 s16>.s32
    b32 s32 s32 b32: cvt.pack.sat.<u8 s8>.s32.b32
    u32 u32: redux.sync.<add.u32 min.u32 min.s32 max.u32 max.s32 and.b32 or.b32 xor.b32> %r, %a, -1
    pred: elect.sync _|%r, -1
    pred $: testp.<<finite infinite number notanumber normal subnormal>>.<f32 f64>
    f32 f32 f32: <min.NaN max.NaN min.xorsign.abs max.NaN.xorsign.abs>.f32
    f32 $ $ $: fma.<<rm rp rn.ftz.sat>>.<f32 real>
    $ $: <<sqrt.rz sqrt.rp rcp.rm>>.<f32 f64>
    f64 f64 f64: <sub.rm add.rz mul.rp>.f64
    $ $ $: <<add.rn sub.rn mul.rn>>.<bf16 bf16x2>
    $ $ $: <<min max max.NaN>>.<f16 f16x2 bf16 bf16x2>
    $ $ $: <<add.ftz mul.sat>>.<f16 f16x2>
    $ $: <<abs neg>>.<f16 f16x2 bf16 bf16x2>
    $ $ $ $: fma.rn.<bf16 bf16x2>
    $ $ $ $: fma.rn.relu.<f16 f16x2 bf16x2>
    pred $ $: setp.<<le neu>>.<bf16>
    pred $ $: setp.lt.<f16x2 bf16x2> _|%r, %a, %b
    $ $ $: set.<<ge ltu>>.<f16 f16x2 bf16x2>.$
    u32 $ $: set.eq.u32.<f16 f16x2 bf16x2>
    bf16 f16: cvt.bf16.f16
    bf16 $: cvt.<<rn rz rn.relu rn.satfinite>>.bf16.<f32 real>
    f16 $: cvt.<<rn rm rp rn.relu rn.satfinite>>.f16.<f32 real>
    $ @@ @@: cvt.rn.<f16x2 bf16x2>.<<f32 real>>
    f32 $: cvt.<<rna rn rz rna.satfinite>>.tf32.<f32 real>
    b16 $ $: cvt.rn.satfinite.<<e4m3x2 e5m2x2 relu.e4m3x2>>.<f32 real>
    b16 f16x2: cvt.rn.satfinite.<e4m3x2 e5m2x2>.f16x2
    f16x2 b16: cvt.rn.<f16x2.e4m3x2 f16x2.e5m2x2 relu.f16x2.e4m3x2>
    $ bf16: cvt.<f32 f64>.bf16
    bf16 $: cvt.rn.bf16.<f64 s32 u64>
    f16 $: cvt.rz.f16.<s16 u32 s64>
    f64 $: cvt.<<rz rp>>.f64.<s64 u64>
    $ @@: cvt.rni.<s16 u32 s64>.<<f16 bf16>>
    $ $: cvt.<<rni rmi>>.<f16 bf16>.$
    $ $ $: st.@@.b16 [%@@], %a; red.<<global shared>>.add.noftz.<f16 bf16> [%@@], %b; \
        ld.@@.b16 %r, [%@@]
    $ $ $: st.global.b32 [%out], %a; red.global.add.noftz.<f16x2 bf16x2> [%out], %b; \
        ld.global.b32 %r, [%out]
    f32 f32 f32: st.v2.f32 [%out], {%a, %a}; red.global.add.v2.f32 [%out], {%a, %b}; \
        ld.f32 %r, [%out+4]
    b16 b16 b16 b16: st.b16 [%out], %a; atom.cas.b16 %r, [%out], %b, %c; ld.b16 %r, [%out]
";

/// The approximate instructions, with the largest error that PTX states for each.
const APPROXIMATE: [(&str, Error); 13] = [
    ("f32 angle: <sin cos>.approx.f32", Absolute(-20.5)),
    ("f32 $: lg2.<<approx approx.ftz>>.<f32 real>", Either(-22.0)),
    ("f32 $: ex2.<<approx approx.ftz>>.<f32 angle>", Relative(-22.0)),
    (
        "f32 $: <<rcp.approx rcp.approx.ftz sqrt.approx sqrt.approx.ftz>>.<f32 real>",
        Relative(-23.0),
    ),
    ("f32 $: rsqrt.<<approx approx.ftz>>.<f32 real>", Relative(-22.9)),
    ("f32 $ $: div.<<approx approx.ftz full full.ftz>>.<f32 real>", Relative(-22.0)),
    ("f32 $: tanh.approx.<f32 angle>", Relative(-11.0)),
    ("$ $: ex2.approx.<f16 f16x2>", Relative(-9.9)),
    ("$ $: ex2.approx.ftz.<bf16 bf16x2>", Relative(-7.0)),
    ("$ $: tanh.approx.<f16 f16x2>", Absolute(-10.987)),
    ("$ $: tanh.approx.<bf16 bf16x2>", Absolute(-8.0)),
    // PTX states no error for these. The first guesses have 20 bits.
    ("f64 f64: <rcp rsqrt>.approx.ftz.f64", Relative(-19.0)),
    ("f64 f64: rsqrt.approx.f64", Relative(-50.0)),
];

pub fn cases() -> Vec<Case> {
    let exact = TEMPLATES.lines().map(str::trim).filter(|line| !line.is_empty());
    let approximate = APPROXIMATE.map(|(template, error)| (template, Some(error)));
    let mut cases = Vec::new();
    for (template, error) in exact.map(|template| (template, None)).chain(approximate) {
        for line in expand(template, "<<", ">>", "@@") {
            cases.extend(expand(&line, "<", ">", "$").iter().map(|line| parse(line, error)));
        }
    }
    cases
}

fn expand(line: &str, open: &str, close: &str, mark: &str) -> Vec<String> {
    let Some((before, rest)) = line.split_once(open) else { return vec![line.into()] };
    let (choices, after) = rest.split_once(close).unwrap();
    choices
        .split(' ')
        .map(|choice| format!("{before}{choice}{after}").replace(mark, choice))
        .collect()
}

fn parse(line: &str, error: Option<Error>) -> Case {
    let (types, ptx) = line.split_once(": ").unwrap();
    let types: Vec<String> = types.split(' ').map(String::from).collect();
    // `real` and `angle` are floats with operands of their own.
    let ptx = ptx.replace("%global", "%out").replace("real", "f32").replace("angle", "f32");
    let operands = ["%r", "%a", "%b", "%c", "%d"][..types.len()].join(", ");
    Case { ptx: if ptx.contains(' ') { ptx } else { format!("{ptx} {operands}") }, types, error }
}
