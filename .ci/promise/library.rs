//! The library's example as its released README shows it, and then each row of the table below it.

use cuda_transpose::{Layout, Permutation, Transposer};
use cudarc::driver::CudaContext;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let transposer = Transposer::new(&context)?; // once for each context

    let src = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    let mut dst = stream.alloc_zeros::<f32>(6)?;
    transposer.transpose(&stream, &src, &mut dst, Layout::new(2, 3))?;
    assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);

    // The shape, and the order of its axes as for NumPy's `transpose`.
    transposer.permute(&stream, &src, &mut dst, Permutation::new(&[3, 1, 2], &[2, 1, 0]))?;
    assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]);

    let batch = Layout::new(1, 2).batch(2).src_stride(3).dst_stride(2);
    transposer.transpose(&stream, &src.slice(1..), &mut dst.slice_mut(2..), batch)?;
    assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 3.0, 2.0, 3.0, 5.0, 6.0]);

    transposer.transpose(&stream, &src, &mut dst, Layout::new(2, 2).src_pitch(3).dst_pitch(2))?;
    assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 4.0, 2.0, 5.0, 5.0, 6.0]);

    transposer.transpose_in_place(&stream, &mut dst, Layout::new(2, 2))?;
    assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 2.0, 4.0, 5.0, 5.0, 6.0]);

    let repeated = Permutation::new(&[2, 3], &[1, 0]).src_strides(&[0, 1]);
    transposer.permute(&stream, &src, &mut dst, repeated)?;
    assert_eq!(stream.clone_dtoh(&dst)?, [1.0, 1.0, 2.0, 2.0, 3.0, 3.0]);

    let _ = Transposer::permute_raw;
    Ok(())
}
