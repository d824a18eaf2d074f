//! Small headers that stand in for the usual ones, so that neither compiler needs a toolkit.

/// A stand-in's name and code.
pub(super) type Header = (&'static str, &'static str);

pub(super) const STANDARD: Header = ("standard.cuh", include_str!("standard.cuh"));

/// What nvcc gives every file through `cuda_runtime.h`, and is not in [`STANDARD`]. Only a file that
/// does not compile as it stands gets it, so it is no part of the hash of checked-in PTX.
const IMPLIED: Header = ("implied.cuh", include_str!("implied.cuh"));

/// Each stand-in, with the headers that it stands in for. Every one builds on [`STANDARD`].
const STAND_INS: [(Header, &str); 6] = [
    (
        STANDARD,
        "algorithm array assert.h bits/stdc++.h cassert cctype cerrno cfloat chrono cinttypes \
        climits cmath cstdarg cstddef cstdint cstdio cstdlib cstring ctime cublas_v2.h \
        cuda/std/cstddef cuda/std/cstdint cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h \
        device_functions.h device_launch_parameters.h float.h fstream functional helper_cuda.h \
        helper_functions.h helper_string.h inttypes.h iomanip iostream limits limits.h map math.h \
        memory numeric random sstream stdbool.h stddef.h stdexcept stdint.h stdio.h stdlib.h string \
        string.h sys/time.h time.h unistd.h utility vector vector_functions.h vector_types.h",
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
    name == IMPLIED.0 || STAND_INS.iter().any(|((own, _), _)| *own == name)
}

/// Adds the headers that nvcc includes unasked.
pub(super) fn add_implied(headers: &mut Vec<(String, String)>) {
    for (name, code) in [STANDARD, IMPLIED] {
        if headers.iter().all(|(known, _)| known != name) {
            headers.push((name.into(), code.into()));
        }
    }
}
