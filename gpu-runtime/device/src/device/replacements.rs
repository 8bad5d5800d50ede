//! What Rust expects of the C library and of the compiler's own, and a GPU lacks.

use std::ffi::c_int;

/// `memcmp`, and `bcmp` too.
#[unsafe(export_name = "__gpu_replace.compare")]
unsafe fn compare(left: *const u8, right: *const u8, len: usize) -> c_int {
    for index in 0..len {
        // SAFETY: the caller promises `len` bytes at both addresses.
        let difference = unsafe { c_int::from(*left.add(index)) - c_int::from(*right.add(index)) };
        if difference != 0 {
            return difference;
        }
    }
    0
}

/// Conversions between 128-bit integers and a float, in terms of those for 64 bits. They round and
/// saturate as `as` does.
macro_rules! wide_conversions {
    ($($float:ident)*) => {$(
        const _: () = {
            const TWO_TO_THE_64: $float = 18_446_744_073_709_551_616.0;

            #[unsafe(export_name = concat!("__gpu_replace.u128_to_", stringify!($float)))]
            fn from_unsigned(value: u128) -> $float {
                let dropped = u64::BITS - ((value >> 64) as u64).leading_zeros();
                let top = value >> dropped;
                // The lowest bit stands for all that were dropped, so that a tie is a real one.
                let rounded = (top as u64 | u64::from(top << dropped != value)) as $float;
                let half = dropped / 2;
                rounded * (1u64 << half) as $float * (1u64 << (dropped - half)) as $float
            }

            #[unsafe(export_name = concat!("__gpu_replace.i128_to_", stringify!($float)))]
            fn from_signed(value: i128) -> $float {
                let magnitude = from_unsigned(value.unsigned_abs());
                if value < 0 { -magnitude } else { magnitude }
            }

            #[unsafe(export_name = concat!("__gpu_replace.", stringify!($float), "_to_u128"))]
            fn to_unsigned(value: $float) -> u128 {
                let high = (value / TWO_TO_THE_64) as u64;
                if high == u64::MAX {
                    return u128::MAX;
                }
                let low = (value - high as $float * TWO_TO_THE_64) as u64;
                u128::from(high) << 64 | u128::from(low)
            }

            #[unsafe(export_name = concat!("__gpu_replace.", stringify!($float), "_to_i128"))]
            fn to_signed(value: $float) -> i128 {
                let magnitude = to_unsigned(value.abs());
                if value < 0.0 { 0i128.saturating_sub_unsigned(magnitude) } else { 0i128.saturating_add_unsigned(magnitude) }
            }
        };
    )*};
}

wide_conversions!(f32 f64);

/// A GPU has none of the host processor's optional features, so a crate that asks takes its portable way.
#[unsafe(export_name = "__gpu_replace.cpuid")]
fn cpuid(_leaf: u32) -> [u32; 4] {
    [0; 4]
}

#[unsafe(export_name = "__gpu_replace.cpuid_count")]
fn cpuid_count(_leaf: u32, _sub_leaf: u32) -> [u32; 4] {
    [0; 4]
}

#[unsafe(export_name = "__gpu_replace.has_feature")]
fn has_feature(_bit: u32) -> bool {
    false
}
