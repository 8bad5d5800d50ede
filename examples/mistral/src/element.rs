//! The three types that the kernels are run in.

use gpu_runtime::cudarc::driver::sys::CUstream;
use gpu_runtime::cudarc::driver::{DeviceRepr, ValidAsZeroBits};
use gpu_runtime::float8::F8E4M3;
use gpu_runtime::half::{bf16, f16};
use mistral::kernels::concat_and_cache_mla_kernel::concat_and_cache_mla_kernel;
use mistral::kernels::rotary::vllm::rotary_embedding_kernel;
use mistral::kernels::scalar_fp8::{dtype_to_fp8_kernel, fp8_to_dtype_kernel};
use mistral::kernels::sort::topk_kernel;
use mistral::{core, quant};

/// A launcher needs only its own `Types`. C has no generics, so its wrappers are listed by type.
pub trait Element:
    DeviceRepr
    + ValidAsZeroBits
    + PartialEq
    + std::fmt::Debug
    + concat_and_cache_mla_kernel::Types
    + dtype_to_fp8_kernel::Types
    + fp8_to_dtype_kernel::Types
    + rotary_embedding_kernel::Types
    + topk_kernel::Types
{
    /// The number by which the wrappers that take `void*` know it.
    const DTYPE: u32;
    const FROM_FP8: unsafe extern "C" fn(*const F8E4M3, *mut Self, usize, CUstream);
    const TO_FP8: unsafe extern "C" fn(*const Self, *mut F8E4M3, usize, CUstream);
    const TOP_K: unsafe extern "C" fn(*const Self, *mut Self, *mut u32, i32, i32, i32, i64);

    fn of(value: f32) -> Self;
}

macro_rules! elements {
    ($($ty:ty: $dtype:literal, $of:expr, $from_fp8:ident, $to_fp8:ident, $top_k:ident;)*) => {$(
        impl Element for $ty {
            const DTYPE: u32 = $dtype;
            const FROM_FP8: unsafe extern "C" fn(*const F8E4M3, *mut Self, usize, CUstream) =
                quant::$from_fp8;
            const TO_FP8: unsafe extern "C" fn(*const Self, *mut F8E4M3, usize, CUstream) =
                quant::$to_fp8;
            const TOP_K: unsafe extern "C" fn(*const Self, *mut Self, *mut u32, i32, i32, i32, i64) =
                core::$top_k;

            fn of(value: f32) -> Self {
                $of(value)
            }
        }
    )*};
}

elements! {
    f16: 0, f16::from_f32, launch_fp8_to_f16_kernel, launch_f16_to_fp8_kernel, topk_f16;
    bf16: 1, bf16::from_f32, launch_fp8_to_bf16_kernel, launch_bf16_to_fp8_kernel, topk_bf16;
    f32: 2, f32::from, launch_fp8_to_f32_kernel, launch_f32_to_fp8_kernel, topk_f32;
}
