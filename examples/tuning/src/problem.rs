//! The matrices, and their product by the CPU and by cuBLAS.

use std::sync::Arc;
use std::time::Duration;

use cudarc::cublas::{CudaBlas, Gemm, GemmConfig, sys};
use gpu_runtime::Timer;
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::half::f16;

use crate::Failure;

pub const SIDE: i32 = 4096;
const LEN: usize = SIDE as usize;

pub struct Problem {
    pub a: CudaSlice<f16>,
    pub b: CudaSlice<f16>,
}

/// Multiples of a quarter from -1 to 1, so that sums of their products are exact in `f32`.
fn element(index: usize) -> f32 {
    ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40).rem_euclid(9) as f32 / 4.0 - 1.0
}

impl Problem {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self, Failure> {
        let matrix =
            |first| Vec::from_iter((first..first + LEN * LEN).map(element).map(f16::from_f32));
        Ok(Self { a: stream.clone_htod(&matrix(0))?, b: stream.clone_htod(&matrix(LEN * LEN))? })
    }

    pub fn output(&self, stream: &Arc<CudaStream>) -> Result<CudaSlice<f16>, Failure> {
        Ok(stream.alloc_zeros(LEN * LEN)?)
    }

    /// Compares one element of each row, which is also one of each column.
    pub fn check(&self, product: &[f16]) -> Result<(), Failure> {
        for row in 0..LEN {
            let column = row * 37 % LEN;
            let terms =
                (0..LEN).map(|i| element(row * LEN + i) * element((LEN + i) * LEN + column));
            let (found, expected) = (product[row * LEN + column], f16::from_f32(terms.sum()));
            if found != expected {
                return Err(format!("({row}, {column}) is {found}, not {expected}").into());
            }
        }
        Ok(())
    }

    /// `None` if the library is not installed.
    pub fn time_cublas(&self, stream: &Arc<CudaStream>) -> Result<Option<Duration>, Failure> {
        // SAFETY: loading cuBLAS has no preconditions.
        if !unsafe { sys::is_culib_present() } {
            return Ok(None);
        }
        let cublas = CudaBlas::new(stream.clone())?;
        let config = GemmConfig {
            transa: sys::cublasOperation_t::CUBLAS_OP_N,
            transb: sys::cublasOperation_t::CUBLAS_OP_N,
            m: SIDE,
            n: SIDE,
            k: SIDE,
            alpha: f16::ONE,
            lda: SIDE,
            ldb: SIDE,
            beta: f16::ZERO,
            ldc: SIDE,
        };
        let mut c = self.output(stream)?;
        // SAFETY: all three are square. cuBLAS is column-major, so the factors are swapped.
        let multiply =
            || unsafe { cublas.gemm(config, &self.b, &self.a, &mut c) }.map_err(Failure::from);
        Ok(Some(Timer::new().time(stream, multiply)?.median))
    }
}
