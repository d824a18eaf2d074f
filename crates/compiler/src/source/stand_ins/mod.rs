//! Small headers that stand in for the usual ones, so that neither compiler needs a toolkit.

/// A stand-in's name and code.
pub(super) type Header = (&'static str, &'static str);

pub(super) const STANDARD: Header = ("standard.cuh", include_str!("standard.cuh"));

/// More headers, each with the stand-in that it adds to. Only a file that does not compile as it
/// stands gets them, so they are no part of the hashes in checked-in PTX and in stored recordings.
/// New names go here: an edit to a stand-in makes those stale.
const ADDITIONS: [(Header, &str); 2] = [
    (("implied.cuh", include_str!("implied.cuh")), "standard.cuh"),
    (("more_groups.cuh", include_str!("more_groups.cuh")), "groups.cuh"),
];

/// Each stand-in, with the headers that it stands in for. Every one builds on [`STANDARD`].
const STAND_INS: [(Header, &str); 6] = [
    (
        STANDARD,
        "algorithm array assert.h bits/stdc++.h cassert cctype cerrno cfloat chrono cinttypes \
        climits cmath cstdarg cstddef cstdint cstdio cstdlib cstring ctime ctype.h cublasLt.h \
        cublas_v2.h cuda/std/cfloat cuda/std/climits cuda/std/cmath cuda/std/cstddef \
        cuda/std/cstdint cuda/std/limits cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h \
        curand.h device_functions.h device_launch_parameters.h errno.h float.h fstream \
        functional getopt.h helper_cuda.h helper_functions.h helper_string.h inttypes.h iomanip \
        iostream limits limits.h malloc.h map math.h math_constants.h math_functions.h memory \
        memory.h numeric omp.h random set sstream stdbool.h stddef.h stdexcept stdint.h stdio.h \
        stdlib.h string string.h sys/resource.h sys/stat.h sys/time.h sys/types.h thread time.h \
        tuple unistd.h unordered_map utility vector vector_functions.h vector_types.h windows.h",
    ),
    (("driver.cuh", include_str!("driver.cuh")), "cuda.h cudaTypedefs.h"),
    (("floats.cuh", include_str!("floats.cuh")), "cuda_bf16.h cuda_fp16.h cuda_fp8.h"),
    (
        ("groups.cuh", include_str!("groups.cuh")),
        "cooperative_groups.h cooperative_groups/reduce.h",
    ),
    (("pipeline.cuh", include_str!("pipeline.cuh")), "cuda_pipeline.h cuda_pipeline_primitives.h"),
    (("traits.cuh", include_str!("traits.cuh")), "cuda/std/type_traits type_traits"),
];

/// What stands in for the header with this name.
pub(super) fn find(name: &str) -> Option<Header> {
    let found = STAND_INS.iter().find(|(_, names)| names.split_whitespace().any(|it| it == name));
    found.map(|(header, _)| *header)
}

/// The user's own headers get a number in front of their names, so none can pass for one of these.
pub(super) fn is_one(name: &str) -> bool {
    STAND_INS.iter().chain(&ADDITIONS).any(|((own, _), _)| *own == name)
}

/// Adds what nvcc includes unasked, and the additions to the stand-ins that are there.
pub(super) fn add_implied(headers: &mut Vec<(String, String)>, uses_cublas: bool) {
    let has = |headers: &[(String, String)], name| headers.iter().any(|(known, _)| known == name);
    // The header of cuBLAS includes those of the short floats.
    let implied = [STANDARD].into_iter().chain(find("cuda_fp16.h").filter(|_| uses_cublas));
    for ((name, code), base) in implied.map(|it| (it, "")).chain(ADDITIONS) {
        if !has(headers, name) && (base.is_empty() || has(headers, base)) {
            headers.push((name.into(), code.into()));
        }
    }
}
