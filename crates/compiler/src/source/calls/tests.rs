//! Each case is host code, and its launches in short: `kernel grid block bytes (arguments)`, then
//! its conditions, and its sizes with their own values. A `?` marks an open size.

use launch::{Call, Formula, Known, Passed};

use crate::source::outline::launches;
use crate::source::syntax::Preprocessed;

const KERNELS: &str = "__global__ void k(float* a, int n) {}  __global__ void other(float* a, \
    int n) {} \
    template <class T, int N = 4> __global__ void t(const T* a, int n) {} ";

fn sides(sides: &Known<[Formula; 3]>) -> String {
    let Ok(sides) = sides else { return format!("<{}>", sides.as_ref().unwrap_err()) };
    let sides: Vec<_> = sides.iter().map(Formula::to_string).collect();
    sides.join(",").trim_end_matches(",1").into()
}

fn argument(passed: &Passed) -> String {
    match passed {
        Passed::Whole(formula) => formula.to_string(),
        Passed::Fraction(value) => format!("{value:?}"),
        Passed::Buffer { name, bytes, role } => {
            let bytes = bytes.as_ref().map(|bytes| format!("[{bytes}]")).unwrap_or_default();
            format!("{name}{bytes}{}", role.map(|role| format!(":{role:?}")).unwrap_or_default())
        }
        Passed::Unknown(reason) => format!("<{reason}>"),
    }
}

fn in_short(kernel: &str, call: &Call) -> String {
    let arguments: Vec<_> = call.arguments.iter().map(argument).collect();
    let bytes = call.shared_bytes.as_ref().map_or("<>".into(), Formula::to_string);
    let (grid, block) = (sides(&call.grid), sides(&call.block));
    let mut text = format!("{kernel} {grid} {block} {bytes} ({})", arguments.join(", "));
    text.extend(call.conditions.iter().map(|test| format!(" if {test}")));
    for size in &call.sizes {
        let value = size.value.map(|value| format!("={value}")).unwrap_or_default();
        text += &format!(" {}{value}{}", size.name, if size.is_open { "?" } else { "" });
    }
    text
}

fn read(host_code: &str) -> Vec<String> {
    let program = format!("{KERNELS}\n#line 1\n{host_code}");
    let found = launches(&Preprocessed::new(&[("", &program)], "#define SET 4"));
    let name =
        |kernel: Option<crate::source::Kernel>| kernel.map(|it| it.instance.unwrap_or(it.name));
    found
        .into_iter()
        .map(|(kernel, call)| in_short(&name(kernel).unwrap_or("?".into()), &call))
        .collect()
}

/// Each case is the body of `void run(float* a, int n)`, unless it starts with a new line.
fn assert_reads(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|&(code, expected)| {
        let found = match code.starts_with('\n') {
            true => read(code),
            false => read(&format!("void run(float* a, int n) {{ {code} }}")),
        };
        let found = found.join("; ");
        (found != expected).then(|| format!("{code}\n   gave {found}\n    not {expected}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn grids_are_formulas_of_the_sizes() {
    assert_reads(&[
        ("k<<<(n + 255) / 256, 256>>>(a, n);", "k (n+255)/256 256 0 (a, n) n?"),
        ("k << <4, 1 << SET >> >(a, 1000);", "k 4 16 0 (a, 1000)"),
        ("k<<<ceil(n / 32.0), 32>>>(a, n);", "k (n+31)/32 32 0 (a, n) n?"),
        ("k<<<(int)std::ceil((float)n / 32), 32>>>(a, n);", "k (n+31)/32 32 0 (a, n) n?"),
        // The division is one of integers, so the `ceil` comes too late.
        ("k<<<ceil(n / 32), 32>>>(a, n);", "k n/32 32 0 (a, n) n?"),
        ("k<<<std::min(n >> 5, 80), 32>>>(a, n);", "k min(n/32, 80) 32 0 (a, n) n?"),
        ("int b = 64; k<<<n / b, b, b * sizeof(double)>>>(a, n);", "k n/64 64 512 (a, n) n?"),
        ("k<<<1, n, sizeof *a * n>>>(a, n);", "k 1 n 4*n (a, n) n?"),
        ("k<<<n / 8 + (n % 8 > 0), 8>>>(a, n);", "k (n/8)+(0<(n%8)) 8 0 (a, n) n?"),
    ]);
}

#[test]
fn dim3_is_read_in_all_its_forms() {
    assert_reads(&[
        ("dim3 b(32, 8), g(n / b.x, n / b.y); k<<<g, b>>>(a, n);", "k n/32,n/8 32,8 0 (a, n) n?"),
        ("int w = 2; dim3 g(n, w), b(w * w); k<<<g, b>>>(a, n);", "k n,2 4 0 (a, n) n?"),
        ("dim3 g, b{4, 2}; g.y = n; b.x *= 2; k<<<g, b>>>(a, n);", "k 1,n 8,2 0 (a, n) n?"),
        ("auto g = dim3(n, 2); dim3 b = {1, 2, 3}; k<<<g, b>>>(a, n);", "k n,2 1,2,3 0 (a, n) n?"),
        ("dim3 b = 8; b = dim3{4, 4}; k<<<dim3(n), b>>>(a, n);", "k n 4,4 0 (a, n) n?"),
    ]);
}

#[test]
fn macros_constants_and_helpers_are_followed() {
    assert_reads(&[
        (
            "\n#define UP(a, b) (((a) + (b) - 1) / (b))\n#define N (1 << 10)\n\
             void run(float* a) { k<<<UP(N, SET), SET>>>(a, N); }",
            "k (N+3)/4 4 0 (a, N) N=1024",
        ),
        (
            "\nnamespace one { constexpr int T = 8; } namespace two { enum { T = 16 }; \
             template <class U> U up(U a, int b = T) { if (a < b) return 1; return a / b; } \
             void run(float* a) { k<<<up(64), one::T>>>(a, 1); } }",
            "k 4 8 0 (a, 1)",
        ),
        (
            "\nconst int N = 64; __global__ void fixed(int n) { int a[N]; } \
             int main() { fixed<<<N / 32, 32>>>(N); }",
            "fixed 2 32 0 (64)",
        ),
        (
            "\nvoid set(int& n, dim3* g) { n = 96; g->x = n / 32; } \
             int main() { int n; dim3 g; set(n, &g); k<<<g, 32>>>(0, n); }",
            "k n/32 32 0 (0, n) n=96",
        ),
        ("int p = 1; while (p < 100) p <<= 1; k<<<1, p>>>(a, 100);", "k 1 128 0 (a, 100)"),
        ("auto go = [&](int b) { k<<<n / b, b>>>(a, n); }; go(8);", "k n/8 8 0 (a, n) n?"),
    ]);
}

#[test]
fn a_size_has_the_files_own_value_and_may_be_open() {
    let main = |code| {
        format!(
            "\nvoid run(int n) {{ k<<<n / 4, 4>>>(0, n); }} int main(int argc, char** argv) {{ \
             {code} }}"
        )
    };
    assert_reads(&[
        (&main("run(512);"), "k n/4 4 0 (0, n) n=512"),
        (&main("int m = 64; if (argc > 1) m = atoi(argv[1]); run(m);"), "k m/4 4 0 (0, m) m=64?"),
        (&main("int m = argc < 2 ? 8 : std::stoi(argv[1]); run(m);"), "k m/4 4 0 (0, m) m=8?"),
        (&main("int m; std::cin >> m; run(m);"), "k m/4 4 0 (0, m) m?"),
        (&main("int m; scanf(\"%d\", &m); run(m * m);"), "k (m*m)/4 4 0 (0, m*m) m?"),
        (&main("int e = 5; if (argc > 1) e = atoi(argv[1]); run(1 << e);"), "k 8 4 0 (0, 32)"),
        (
            &main(
                "int b = argc > 1 ? atoi(argv[1]) : 8; if (b == 8 || b == 16) k<<<1, b>>>(0, 1); \
                    if (b == 4) other<<<1, 4>>>(0, 1); if (b == 32) k<<<2, b>>>(0, 1); run(4);",
            ),
            "k 1 8 0 (0, 1); other 1 4 0 (0, 1); k n/4 4 0 (0, n) n=4; \
              k <the program never gets to it> <the program never gets to it> <> () if 0",
        ),
        (&main("for (int m : {8, 16}) run(m);"), "k m/4 4 0 (0, m) m=8; k m/4 4 0 (0, m) m=16"),
    ]);
}

#[test]
fn a_buffer_has_its_bytes_and_what_the_host_left_in_it() {
    let launch = |code| {
        format!("float* d; cudaMalloc((void**)&d, n * sizeof(float)); {code} k<<<1, 1>>>(d, n);")
    };
    assert_reads(&[
        (&launch(""), "k 1 1 0 (d[n*4]:Out, n) n?"),
        (&launch("CHECK(cudaMemcpy(d, a, n * 4, TO_DEVICE))"), "k 1 1 0 (d[n*4]:In, n) n?"),
        (&launch("cudaMemset(d, 0, n * 4);"), "k 1 1 0 (d[n*4]:Zeros, n) n?"),
        (&launch("for (int i = 0; i < n; i++) d[i] = i;"), "k 1 1 0 (d[n*4]:In, n) n?"),
        (&launch("fill(d, n);"), "k 1 1 0 (d[n*4], n) n?"),
        (&launch("d += 4;"), "k 1 1 0 (<it points into the middle of `d`>, n) n?"),
        (
            "float *d, zero = 0; cudaMalloc(&d, 4); cudaMemcpy(d, &zero, 4, X); \
             for (int i = 0; i < 100; i++) k<<<1, 1>>>(d, 1); other<<<1, 1>>>(d, 1);",
            "k 1 1 0 (d[4]:Zeros, 1); other 1 1 0 (d[4], 1)",
        ),
    ]);
}

#[test]
fn templates_and_pointers_name_their_kernels() {
    assert_reads(&[
        ("const int B = 8; t<float, B * 2><<<1, B>>>(a, 1);", "t<float, 16> 1 8 0 (a, 1)"),
        ("typedef double real; real* d = 0; t<<<1, 1>>>(d, 1);", "t<double, 4> 1 1 0 (0, 1)"),
        (
            "\ntemplate <class U, int B> void go(U* a) { t<U, B><<<1, B, B * sizeof(U)>>>(a, 1); } \
             void run(short* a) { go<short, 32>(a); }",
            "t<short, 32> 1 32 64 (a, 1)",
        ),
        (
            "void (*p)(float*, int); for (int i = 0; i < 2; i++) { \
             switch (i) { case 0: p = &k; break; default: p = other; } (*p)<<<1, 2>>>(a, 3); }",
            "k 1 2 0 (a, 3); other 1 2 0 (a, 3)",
        ),
        (
            "\nenum Way { UP, DOWN }; template <Way W> __global__ void e() {} void run() { \
             e<DOWN><<<1, 1>>>(); }",
            "e<(Way)1> 1 1 0 ()",
        ),
        ("auto p = pick(); p<<<1, 2>>>(a, 3);", "? 1 2 0 (a, 3)"),
    ]);
}

#[test]
fn a_launch_keeps_the_tests_that_lead_to_it() {
    let launches = launches(&Preprocessed::new(
        &[(
            "",
            "void run(float* a, int n) { \
        if (a == NULL || n > 100) return; assert(n % 2 == 0); if (n < 9) puts(\"small\"); \
        int blocks = n / 8; if (n % 8) blocks++; \
        if (n % 4 == 0) k<<<blocks, 8>>>(a, n); else other<<<1, 1>>>(a, n); }",
        )],
        "",
    ));
    let [(_, first), (_, second)] = &launches[..] else { panic!("{launches:?}") };
    for n in 1..200 {
        let is_allowed = n <= 100 && n % 2 == 0;
        assert_eq!(first.is_made(&|_| Some(n)), is_allowed && n % 4 == 0, "{n}");
        assert_eq!(second.is_made(&|_| Some(n)), is_allowed && n % 4 != 0, "{n}");
        assert_eq!(first.grid.as_ref().unwrap()[0].evaluate(&|_| Some(n)), Some((n + 7) / 8));
    }
}

#[test]
fn what_the_text_does_not_decide_is_unknown() {
    for (code, reason) in [
        ("int g; cudaDeviceGetAttribute(&g, COUNT, 0);", "`g` comes from `cudaDeviceGetAttribute`"),
        ("cudaDeviceProp p; query(&p); int g = 2 * p.count;", "`p` comes from `query`"),
        ("int g = 1; if (fast()) g = 2;", "`g` depends on a branch on line 3"),
        ("int g = 1; while (g < n) g *= 2;", "`g` changes in the loop on line 3"),
        ("int g = ELSEWHERE;", "`ELSEWHERE` is not set in this file"),
        ("int g = 1 / 0;", "the arithmetic is too long, overflows, or divides by zero"),
        ("int g = sqrt(n);", "the file gives `n` no value"),
        (
            "int g[] = {1, 2}; g[n] = 3;\n#define g g[0]\n",
            "`g[n]` is known only when the program runs",
        ),
    ] {
        let found = read(&format!("void run(float* a, int n) {{ {code} k<<<g, 1>>>(a, 1); }}"));
        assert_eq!(found, [format!("k <{reason}> 1 0 (a, 1)")], "{code}");
    }
    let never = "<the program never gets to it>";
    assert_reads(&[("if (SET > 4) k<<<1, 1>>>(a, n);", &format!("k {never} {never} <> () if 0"))]);
}

#[test]
fn no_change_to_a_variable_is_missed() {
    let program = |code| {
        format!(
            "\nvoid set(int* to) {{ to[1] = 3; }} struct Reader {{ void read(int& to) {{}} }}; \
             void run(Reader r) {{ int g = 1, h = 2, list[] = {{1, 2}}; {code} }}"
        )
    };
    assert_reads(&[
        (&program("std::swap(g, h); k<<<g, h>>>();"), "? 2 1 0 ()"),
        (&program("set(list); k<<<*list, list[1]>>>();"), "? 1 3 0 ()"),
        (&program("int &same = g, *to = &h; same++; *to *= 4; k<<<g, h>>>();"), "? 2 8 0 ()"),
        (&program("do { g = 5; } while (0); k<<<g++, g>>>();"), "? 5 6 0 ()"),
        (&program("fill(list); k<<<list[0], 1>>>();"), "? <`list` comes from `fill`> 1 0 ()"),
        (&program("r.read(g); k<<<g, h>>>();"), "? <`g` comes from `read`> 2 0 ()"),
        (
            &program("static int s = 1; k<<<s++, 1>>>();"),
            "? <`s` keeps its value from an earlier call> 1 0 ()",
        ),
    ]);
}

#[test]
fn the_work_is_bounded() {
    let doubling = (1..60).map(|n| format!("void f{n}() {{ f{0}(); f{0}(); }}", n - 1));
    for code in [
        format!("void f0() {{ k<<<1, 1>>>(0, 1); }} {}", doubling.collect::<String>()),
        "void run() { k<<<1, 1>>>(0, 1); run(); }".into(),
        format!("void run() {{ k<<<{}1{}, 1>>>(0, 1); }}", "(".repeat(5000), ")".repeat(5000)),
        format!("void run(int n) {{ {} k<<<n, 1>>>(0, 1); }}", "n = n * n;".repeat(100)),
    ] {
        assert!(read(&code).last().unwrap().starts_with("k <"), "{:.60}", code);
    }
}
