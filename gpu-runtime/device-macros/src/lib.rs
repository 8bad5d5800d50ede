//! The procedural macros of `gpu-device`. Use them through that crate.

mod features;
mod kernel;
mod launch;
mod options;
mod parameter;
mod ptx;

use proc_macro::TokenStream;

/// Makes a function a kernel, which `gpu-build` compiles and gives a launcher.
///
/// The launcher is safe unless the function is `unsafe`. A generic kernel is built for the arguments
/// that `instances` names in `build.rs`.
///
/// | Parameter | The host passes |
/// |---|---|
/// | A `Copy` type that holds no reference | The same type |
/// | `&[T]` | `&buffer` |
/// | `Matrix<T>` | `(&buffer, columns)`, or `(&buffer, columns, pitch)` |
/// | `Disjoint<T>`, `Scatter<T>`, or a slice of atomics | `&mut buffer` |
/// | `Disjoint2<T>` | `(&mut buffer, columns)` |
/// | `Append<T>` | `(&mut buffer, &mut count)` |
/// | `Shared`, `Shared2`, `SharedAtomics`, `BlockWide` | Nothing |
/// | `*const T` or `*mut T`, in an `unsafe` kernel | A buffer or a `Ptr` |
///
/// | Option | Meaning |
/// |---|---|
/// | `block = 256`, `block = (16, 16)` | The one shape that its blocks may have. Indices are then known to be small, which removes bounds checks. |
/// | `max_threads = 256` | The most threads that a block may have, which leaves each more registers |
/// | `min_blocks = 2` | Limits the registers, so that a multiprocessor of NVIDIA's holds so many blocks at once |
/// | `local_arrays` | No warning for an array that stays in local memory |
///
/// Their numbers are constant expressions of type `usize`, and may use the kernel's generics.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let expanded = kernel::expand(options.into(), item.clone()).unwrap_or_else(|error| {
        // The function stays, so that its users get no errors of their own.
        [error.into_compile_error(), item].into_iter().collect()
    });
    expanded.into()
}

#[doc(hidden)]
#[proc_macro]
pub fn launch(input: TokenStream) -> TokenStream {
    syn::parse_macro_input!(input as launch::Launch).expand().into()
}

#[doc(hidden)]
#[proc_macro]
pub fn ptx(input: TokenStream) -> TokenStream {
    let ptx = syn::parse_macro_input!(input as ptx::Ptx);
    ptx.expand().unwrap_or_else(syn::Error::into_compile_error).into()
}
