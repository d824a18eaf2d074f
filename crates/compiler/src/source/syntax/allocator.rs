//! Memory for tree-sitter in a browser. The `malloc` that it brings there does not know of Rust's
//! heap, and would write over it.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::sync::Once;

/// C's `free` is not told a block's size, so each block has it in a header of this many bytes.
const HEADER: usize = 16;

/// Makes tree-sitter use Rust's heap. It must be called before the first parser is made.
pub fn install() {
    static ONCE: Once = Once::new();
    // SAFETY: these behave as C's functions do, and tree-sitter has allocated nothing yet.
    ONCE.call_once(|| unsafe {
        tree_sitter::set_allocator(Some(malloc), Some(calloc), Some(realloc), Some(free));
    });
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size.saturating_add(HEADER), HEADER).expect("a tree fits in memory")
}

extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: the layout is never empty, and starts with an aligned header.
    unsafe {
        let start = alloc::alloc_zeroed(layout(size));
        if start.is_null() {
            alloc::handle_alloc_error(layout(size));
        }
        start.cast::<usize>().write(size);
        start.add(HEADER).cast()
    }
}

extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    malloc(count.saturating_mul(size))
}

unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    let new = malloc(size);
    if !old.is_null() {
        // SAFETY: `old` came from `malloc`, and no more is copied than both blocks hold.
        unsafe {
            let old_size = old.byte_sub(HEADER).cast::<usize>().read();
            new.cast::<u8>().copy_from_nonoverlapping(old.cast(), size.min(old_size));
            free(old);
        }
    }
    new
}

unsafe extern "C" fn free(block: *mut c_void) {
    if !block.is_null() {
        // SAFETY: the block came from `malloc`, which put its size in the header.
        unsafe {
            let start = block.byte_sub(HEADER);
            alloc::dealloc(start.cast(), layout(start.cast::<usize>().read()));
        }
    }
}
