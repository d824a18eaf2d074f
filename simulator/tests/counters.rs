//! Requests, sectors and wavefronts.

mod harness;

use harness::run;
use simulator::{Launch, Memory, Module, Site, Space};

#[test]
fn every_measured_bank_pattern_is_counted_exactly() {
    let rows: Vec<_> = include_str!("data/h100-bank-patterns.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 332);
    for row in rows {
        let [op, bytes, wavefronts, offsets] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let mut body = String::from("mov.u32 %r0, -1;");
        for (lane, offset) in offsets.split(' ').enumerate().filter(|(_, offset)| *offset != "-") {
            body += &format!("setp.eq.u32 %p0, %thread, {lane}; @%p0 mov.u32 %r0, {offset};");
        }
        let (ty, registers) = match bytes {
            "8" => ("v2.u32".into(), "{%r1, %r2}"),
            "16" => ("v4.u32".into(), "{%r1, %r2, %r3, %r4}"),
            _ => (format!("u{}", 8 * bytes.parse::<u32>().unwrap()), "%r1"),
        };
        body += "setp.ne.u32 %p0, %r0, -1; add.u32 %r0, %r0, tile;";
        body += &if op == "load" {
            format!("@%p0 ld.shared.{ty} {registers}, [%r0];")
        } else {
            format!("@%p0 st.shared.{ty} [%r0], {registers};")
        };

        let (outcome, _) = run(1, 32, &body);
        let counters = outcome.counters();
        assert_eq!(outcome.faults, [], "{row}");
        assert_eq!(
            (counters.shared_load_wavefronts + counters.shared_store_wavefronts).to_string(),
            wavefronts,
            "{row}"
        );
    }
}

#[test]
fn sectors_follow_the_stride_and_the_offset() {
    for (stride, offset, sectors, ideal) in
        [(4, 0, 4, 4), (4, 4, 5, 4), (8, 0, 8, 4), (64, 0, 32, 4), (0, 0, 1, 1)]
    {
        let (outcome, _) = run(
            1,
            32,
            &format!(
                "mad.wide.s32 %rd0, %thread, {}, %in; ld.global.u32 %r0, [%rd0+{offset}];",
                stride - 4
            ),
        );
        assert_eq!(
            (outcome.sites[0].cost.actual, outcome.sites[0].cost.ideal),
            (sectors, ideal),
            "stride {stride}"
        );
    }
}

#[test]
fn lanes_meet_again_wherever_the_text_puts_their_branch() {
    let (outcome, out) = run(
        1,
        32,
        "
        and.b32 %r0, %thread, 3; mov.u32 %r1, 0; setp.ne.u32 %p0, %r0, 0;
        @%p0 bra AGAIN;
        JOIN: st.global.u32 [%out], %r1; ret;
        AGAIN: add.u32 %r1, %r1, 10; sub.u32 %r0, %r0, 1; setp.eq.u32 %p0, %r0, 0;
        @%p0 bra JOIN;
        bra AGAIN;",
    );
    assert_eq!(out[..5], [0, 10, 20, 30, 0]);
    assert_eq!(outcome.counters().global_store_requests, 1);
}

#[test]
fn a_jump_table_sends_each_lane_its_own_way() {
    let (outcome, out) = run(
        1,
        40,
        "
        and.b32 %r0, %thread, 1;
        CASES: .branchtargets EVEN, ODD;
        brx.idx %r0, CASES;
        EVEN: mov.u32 %r1, 7; bra JOIN;
        ODD: mov.u32 %r1, 9;
        JOIN: st.u32 [%out], %r1;",
    );
    assert_eq!(out[37..41], [9, 7, 9, 0]);
    assert_eq!(
        (outcome.counters().global_store_requests, outcome.counters().global_store_sectors),
        (2, 5)
    );
}

#[test]
fn wmma_is_counted_as_the_card_counts_it() {
    let rows: Vec<_> = include_str!("data/h200-wmma.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 40);
    for row in rows {
        let [shape, operand, layout, types, ref measured @ ..] =
            row.split(',').collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let mut counted = [0; 3];
        for (ty, row_bytes) in types.split(' ').flat_map(|ty| [(ty, 128), (ty, 144)]) {
            let body = ["global", "shared"]
                .map(|space| wmma(shape, operand, layout, space, ty, row_bytes))
                .concat();
            for site in wmma_sites(&body) {
                let in_global = u64::from(site.space == Space::Global);
                counted[0] += site.requests * in_global;
                counted[2 - in_global as usize] += site.cost.actual;
            }
        }
        assert_eq!(counted.map(|count| count.to_string()), measured, "{row}");
    }
}

/// A load or a store of one matrix, at `%rd0` in global memory or at `tile`.
fn wmma(shape: &str, operand: &str, layout: &str, space: &str, ty: &str, row_bytes: u32) -> String {
    let sides: Vec<u32> = shape.split(' ').map(|side| side.parse().unwrap()).collect();
    let [m, n, k] = sides[..] else { panic!("{shape}") };
    let bits: u32 = ty.trim_start_matches(char::is_alphabetic).parse().unwrap();
    let count = match operand {
        "a" | "b" if ty == "f16" => 8,
        "a" => m * k * bits.min(32) / 1024,
        "b" => k * n * bits.min(32) / 1024,
        _ => m * n * bits.min(32) / 1024,
    };
    let registers = vec![if bits == 64 { "%rd1" } else { "%r1" }; count as usize].join(", ");
    let at = if space == "global" { "[%rd0]" } else { "[tile]" };
    let words = format!("{operand}.sync.aligned.{layout}.m{m}n{n}k{k}.{space}.{ty}");
    let stride = 8 * row_bytes / bits;
    match operand {
        "d" => format!("wmma.store.{words} {at}, {{{registers}}}, {stride};"),
        _ => format!("wmma.load.{words} {{{registers}}}, {at}, {stride};"),
    }
}

fn wmma_sites(body: &str) -> Vec<Site> {
    let start = "ld.param.u64 %rd0, [out]; mov.u32 %r1, 0; mov.u64 %rd1, 0;";
    let mut memory = Memory::new();
    let out = memory.allocate("out", 8192).address();
    let launch = Launch::new([1, 1, 1], [32, 1, 1]).pointer(out).pointer(out);
    let module = Module::parse(&harness::wrap(&format!("{start} {body}"))).unwrap();
    let outcome = module.kernel("test").unwrap().run(&launch, &mut memory).unwrap();
    assert_eq!(outcome.faults, [], "{body}");
    outcome.sites
}
