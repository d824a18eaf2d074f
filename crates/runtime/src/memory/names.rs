//! Reports call an allocation what the program calls it.

use crate::host::{Host, text_of};

const CALLS: [&str; 5] =
    ["cudaMalloc", "cudaHostAlloc", "cudaHostRegister", "cuMemAlloc", "cuMemHostAlloc"];

/// The first argument of the current call as the source has it. `variable` is its value.
pub(super) fn of_allocation(host: &mut Host, variable: u64) -> Option<String> {
    let site = host.site_of(&host.origin.clone())?;
    let text = text_of(&site.file)?;
    let mut names = first_arguments(text.lines().nth(site.line.checked_sub(1)? as usize)?);
    if names.len() > 1 {
        // The line has several such calls. Where the pointer goes tells which of them this is.
        let variable = host.variable_at(variable)?.name?;
        names.retain(|name| name.split(['.', '[']).next() == Some(&variable));
    }
    names.pop().filter(|last| names.iter().all(|other| other == last))
}

/// The variables in a line such as `CHECK(cudaMalloc((void **)&d_in, bytes));`.
fn first_arguments(line: &str) -> Vec<String> {
    let first_argument = |call: &str| {
        let (argument, _) = call.split_once('(')?.1.split_once(',')?;
        let without_casts = argument.rsplit(['&', '*']).next()?.trim_start_matches('>');
        let name = without_casts.trim_matches(['(', ')', ' ', '\t']);
        let is_name = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
        is_name.then(|| name.into())
    };
    let starts = CALLS.iter().flat_map(|call| line.match_indices(call));
    starts.filter_map(|(start, _)| first_argument(&line[start..])).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_allocation_is_named_after_its_variable() {
        for (line, names) in [
            ("cudaMalloc(&d_in, n);", "d_in"),
            ("CHECK( cudaMalloc( (void **) &(m.cells[i]), n * 4 ) );", "m.cells[i]"),
            ("cudaMallocHost(reinterpret_cast<void **>(&node->next), 8);", "node->next"),
            ("cudaMallocManaged((void**)out, n);", "out"),
            ("cudaMalloc(&a, 400); cudaMalloc(&b, 4);", "a b"),
            ("thrust::device_vector<int> cells(n, 0);", ""),
            ("cudaMalloc(", ""),
        ] {
            assert_eq!(super::first_arguments(line).join(" "), names, "{line}");
        }
    }
}
