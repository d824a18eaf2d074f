//! clang as a CUDA compiler. It is given the same files on this machine and in a browser.

mod casts;
pub(crate) mod hosted;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod installed;

use crate::Job;
use crate::diagnostics::INSTANCES_FILE;

const PRELUDE: &str = concat!(
    include_str!("prelude.cuh"),
    include_str!("memory.cuh"),
    include_str!("floats.cuh"),
    include_str!("math.cuh")
);
/// An array can stay in registers only if all calls and loops that index it are gone. With these
/// thresholds, clang removes about as many as NVRTC does.
const SHARED_OPTIONS: &str = "-mllvm -inline-threshold=2750 -mllvm -unroll-threshold=1000 \
    -x cuda -std=c++17 -Wno-c++11-narrowing -include prelude.cuh -o - kernel.cu";

/// The name and the text of each file that clang reads.
fn files(job: Job) -> Vec<(String, String)> {
    let mut code = job.source.code_with_defines();
    for (number, instance) in job.instances.iter().enumerate() {
        code += &format!("\n#line 1 \"{INSTANCES_FILE}\"\n");
        code += &format!("void* episodes_instance_{number} = (void*)&{instance};\n");
    }
    let mut files = job.source.headers.clone();
    files.push(("kernel.cu".into(), code));
    files.iter_mut().for_each(|(_, code)| *code = casts::trusted(code));
    files.push(("prelude.cuh".into(), PRELUDE.into()));
    files
}

fn optimisation(job: Job) -> &'static str {
    if job.is_optimised { "-O3" } else { "-O0" }
}

/// The macros of one release that programs test, with those that `system` names.
pub(crate) fn macros(version: &str, system: &str) -> String {
    let major = version.split('.').next().unwrap_or(version);
    let names = system.split_whitespace().chain(["__clang__", "__CUDA__"]);
    let defines = names.map(|name| format!("#define {name} 1\n"));
    defines.fold(format!("#define __clang_major__ {major}\n"), |all, next| all + &next)
}

/// The oldest PTX that knows an architecture. With no toolkit to ask, clang must be told.
fn ptx_version(architecture: &str) -> &'static str {
    match architecture {
        "80" | "86" => "+ptx71",
        "87" => "+ptx74",
        "89" => "+ptx78",
        "90" | "90a" => "+ptx80",
        newer if newer.starts_with('1') => "+ptx87",
        _ => "+ptx64",
    }
}
