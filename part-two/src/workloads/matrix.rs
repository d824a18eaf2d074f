//! Products of doubles, quick enough to judge every cell of a full-sized result.

/// How the second matrix of a product is stored.
pub enum Stored {
    /// Row by row, as the first is.
    ByRows,
    /// Column by column.
    ByColumns,
}

/// The product of `a`, whose rows have `depth` cells, and `b`, whose columns do.
pub fn multiply(a: &[f64], b: &[f64], depth: usize, b_is: Stored) -> Vec<f64> {
    let (rows, cols) = (a.len() / depth, b.len() / depth);
    let (b_down, b_across) = match b_is {
        Stored::ByRows => (cols as isize, 1),
        Stored::ByColumns => (1, depth as isize),
    };
    let mut c = vec![0.0; rows * cols];
    // SAFETY: the sides come from the slices' lengths, and each pair of strides is that of a dense
    // matrix with those sides. So every access is inside its slice.
    #[rustfmt::skip]
    unsafe {
        matrixmultiply::dgemm(
            rows, depth, cols,
            1.0, a.as_ptr(), depth as isize, 1,
            b.as_ptr(), b_down, b_across,
            0.0, c.as_mut_ptr(), cols as isize, 1,
        )
    };
    c
}
