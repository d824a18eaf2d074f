//! The names of NVIDIA's libraries and functions. The stand-in has every function, simulated or
//! not. So any program links, and a function that nothing answers is named when it is called.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

const LIBRARIES: [&str; 13] = [
    "cuBLAS", "cuDNN", "cuFFT", "cuFile", "cuRAND", "cuSOLVER", "cuSPARSE", "cuTENSOR", "CUPTI",
    "NCCL", "nvJPEG", "NVML", "NVSHMEM",
];
/// The runtime's headers declare all of its functions but these, which nvcc's own code calls.
const CALLED_BY_NVCC: &str = "__cudaRegisterFatBinary __cudaRegisterFatBinaryEnd \
    __cudaUnregisterFatBinary __cudaRegisterFunction __cudaRegisterVar __cudaRegisterManagedVar \
    __cudaInitModule __cudaGetKernel __cudaLaunchKernel";
const CURAND_HEADER: &str = include_str!("../../shim/include/curand.h");
/// A function with one of these in its name may have a form for a default stream per thread.
const USE_A_STREAM: [&str; 7] =
    ["Async", "Stream", "Launch", "Memcpy", "Memset", "Record", "Upload"];

/// The library of NVIDIA's that a function (`cublasCreate`) or a header (`cublas_v2.h`) is from.
pub(crate) fn library_of(name: &str) -> Option<&'static str> {
    LIBRARIES.into_iter().find(|library| starts_a_name(name, &library.to_lowercase()))
}

/// `cuda` starts `cudaFree`, but not `cudart`.
fn starts_a_name(name: &str, prefix: &str) -> bool {
    let rest = name.strip_prefix(prefix);
    rest.is_some_and(|rest| rest.starts_with(|next: char| !next.is_ascii_lowercase()))
}

/// What a build may name with `-l`.
pub(super) fn library_files() -> impl Iterator<Item = String> {
    let others = ["cudart", "cublasLt", "nvToolsExt", "nvidia-ml"].map(String::from);
    LIBRARIES.into_iter().map(str::to_lowercase).chain(others)
}

fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}

pub(super) fn of_the_driver() -> BTreeSet<String> {
    listed(include_str!("../../shim/driver-calls.txt")).map(Into::into).collect()
}

fn of_cublas() -> impl Iterator<Item = &'static str> {
    listed(include_str!("../../shim/cublas-calls.txt"))
}

/// The functions of the runtime and of every library. `headers` are a toolkit's, with their names.
pub(super) fn of_the_libraries(headers: &[(String, PathBuf)]) -> BTreeSet<String> {
    let mut names: BTreeSet<_> =
        listed(CALLED_BY_NVCC).chain(functions_in(CURAND_HEADER)).map(Into::into).collect();
    names.extend(of_cublas().flat_map(|name| ["", "_v2", "_64"].map(|end| name.to_owned() + end)));
    let declares_calls = |name: &str| name.ends_with("_api.h") || library_of(name).is_some();
    for (_, header) in headers.iter().filter(|(name, _)| declares_calls(name)) {
        let text = fs::read(header).unwrap_or_default();
        names.extend(functions_in(&String::from_utf8_lossy(&text)).map(Into::into));
    }
    names
}

/// Every name of NVIDIA's that comes before a parenthesis, or ends as a later version does.
fn functions_in(header: &str) -> impl Iterator<Item = &str> {
    let words = header.split_inclusive(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let called = words.filter_map(|word| {
        let name = word.trim_end_matches(|it: char| !it.is_ascii_alphanumeric());
        (word.ends_with(['(', ')']) || name.ends_with("_v2") || name.ends_with("_v3"))
            .then_some(name)
    });
    called.filter(|name| starts_a_name(name, "cuda") || library_of(name).is_some())
}

/// C source that defines these functions, and forwards each call of one.
pub(super) fn forwarding(mut names: BTreeSet<String>) -> String {
    let uses_a_stream = |name: &&String| USE_A_STREAM.iter().any(|part| name.contains(part));
    let per_thread = names.iter().filter(uses_a_stream).filter(|name| library_of(name).is_none());
    let per_thread: Vec<_> =
        per_thread.flat_map(|it| ["_ptsz", "_ptds"].map(|end| it.clone() + end)).collect();
    names.extend(per_thread);
    let lines = names.iter().map(|name| format!("FORWARD({name})\n"));
    lines.fold("#include \"connection.h\"\n".to_owned(), |source, line| source + &line)
}

/// The part of our cuBLAS header that lets a program mention any other function.
pub(super) fn declarations_of_other_blas_calls() -> String {
    let headers = [
        include_str!("../../shim/include/cublas_api.h"),
        include_str!("../../shim/include/cublasLt.h"),
    ];
    let mut declared: BTreeSet<String> =
        headers.into_iter().flat_map(functions_in).map(Into::into).collect();
    for letter in ["S", "D", "H"] {
        let forms = ["gemm", "gemmBatched", "gemmStridedBatched", "geam"];
        declared.extend(forms.map(|form| format!("cublas{letter}{form}")));
    }
    let others = of_cublas().filter(|name| !declared.contains(*name)).map(String::from);
    let all = others.chain(of_cublas().map(|name| format!("{name}_64")));
    let declarations = all.map(|name| format!("CUBLAS_TAKES_ANYTHING({name})\n"));
    declarations.chain(of_cublas().map(|name| format!("#define {name}_v2 {name}\n"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvidias_functions_are_taken_from_a_header() {
        let header = "#define cudaFree cudaFree_v2\n\
            int cudaMalloc(cudaStream_t s), cudart(), cube(), ncclSend(void);";
        let names: Vec<_> = functions_in(header).collect();
        assert_eq!(names, ["cudaFree_v2", "cudaMalloc", "ncclSend"]);
        assert_eq!(library_of("cusolverDn.h"), Some("cuSOLVER"));
    }
}
