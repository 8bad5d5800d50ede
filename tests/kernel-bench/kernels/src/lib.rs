//! Kernels that were written with no care for how the compiler works. Do not tune them: they measure the compiler.

pub mod asked;
pub mod ordinary;
pub mod others;
