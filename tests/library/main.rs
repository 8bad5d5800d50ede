//! Calls the functions of this folder's sources through their generated declarations.
#![deny(warnings, missing_docs, clippy::all)]

use std::ffi::{c_char, c_long};
use std::ptr::null_mut;

use gpu_runtime::cudarc::driver::sys::CUstream;
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::half::f16;
use gpu_runtime::types::Float2;
use gpu_runtime::{Error, Launch};

/// Two libraries and the kernels can share a module.
mod ffi {
    gpu_runtime::include_library!("ops");
    gpu_runtime::include_library!("more-ops");
    gpu_runtime::include_kernels!();
}

mod alone {
    gpu_runtime::include_library!("more-ops");
}

/// Stands for the C++ struct.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair(i32, i32);

unsafe extern "C" fn triple(x: i32) -> i32 {
    3 * x
}

/// It compiles only if the kernels' `char` is this platform's.
unsafe fn launch_with_letters(
    stream: &std::sync::Arc<CudaStream>,
    letters: &mut CudaSlice<c_char>,
    numbers: &mut CudaSlice<i32>,
) -> Result<(), Error> {
    let letter: c_char = 1;
    // SAFETY: the caller gives buffers that are not empty.
    unsafe {
        ffi::letters::store(stream, Launch::new(1, 1), letter, letters)?;
        ffi::letters::widen::<c_char>(stream, Launch::new(1, 1), letter, numbers)
    }
}

fn main() {
    let stream: CUstream = std::ptr::without_provenance_mut(8);
    let shape = ffi::geometry_Shape::new(
        ffi::geometry_Kind::Line,
        Float2::from([1.0, 20.0]),
        [0.0, 300.0],
        stream,
    );
    let mut counter = ffi::Counter::new(4);
    // SAFETY: each pointer is valid or may be null, and `sum` gets as many terms as it is told.
    unsafe {
        assert_eq!(ffi::describe(shape, &shape, 4000usize, stream), 4320.0);
        let swapped = ffi::swap(ffi::Mixed::new(1.0, 2.0), Pair(10, 20), f16::from_f32(0.5));
        assert_eq!(swapped, ffi::Mixed::new(22.0, 1.5));
        assert_eq!(ffi::count_up(ffi::same_counter(&mut counter)), 5);
        assert!(ffi::is_null(null_mut::<ffi::Unknown>(), &mut null_mut()));
        assert_eq!([ffi::call(Some(triple), 2), ffi::call(None, 2)], [6, -1]);
        assert_eq!(ffi::sum(2, 1i64 << 40, 1i64), (1 << 40) + 1);
        assert_eq!(ffi::self_(ffi::self__::Second), 1);
        assert_eq!([ffi::more(1), alone::more(2)], [2, 3]);

        assert_eq!(ffi::turn(ffi::Floats::new(1.0, 2.0, 3.0)), ffi::Floats::new(2.0, 3.0, 1.0));
        assert_eq!(ffi::reverse(ffi::Bytes::new(1, 2, 3)), ffi::Bytes::new(3, 2, 1));
        let aligned = ffi::Aligned::new(0.0, 0.0, 0.0, 7.0);
        assert_eq!(ffi::spread(10, ffi::Large::new(1, 2, 3), aligned), ffi::Large::new(13, 1, 7));
        let letter = 200u8 as c_char;
        assert_eq!(ffi::widen_on_host(letter), i32::from(letter));
        assert_eq!(ffi::first_letter(c"\xc8".as_ptr()), letter);
        assert_eq!(ffi::negate(c_long::MAX), -c_long::MAX);
    }
    assert_eq!(align_of::<ffi::Aligned>(), 16);
    let _ = launch_with_letters;
    if cfg!(all(gpu_library = "more-ops", gpu_arch_at_least = "80", not(gpu_arch_at_least = "100")))
    {
        println!("every call gave its result");
    }
}
