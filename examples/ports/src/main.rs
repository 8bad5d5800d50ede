//! Multiplies polynomials with each library, through the declarations that the build generates.

use std::sync::Arc;

use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Ptr, download, upload};

mod risc0 {
    gpu_runtime::include_library!("risc0");
}

mod tfhe {
    gpu_runtime::include_library!("tfhe");
}

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const LOG_LEN: u32 = 10;
const LEN: usize = 1 << LOG_LEN;

fn coefficients(seed: u64) -> Vec<u64> {
    (1..=LEN as u64).map(|i| (i * i + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}

/// The product modulo x^LEN - 1 in the Baby Bear field, by number-theoretic transforms.
fn with_risc0(stream: &Arc<CudaStream>) -> Result {
    const PRIME: u64 = 15 << 27 | 1;
    let on_gpu =
        |values: &[u64]| upload(stream, &Vec::from_iter(values.iter().map(|x| (x % PRIME) as u32)));
    // Each of these functions waits for the GPU's work, and for its own.
    let reverse_order = |values: &mut CudaSlice<u32>| {
        let values = Ptr::of(values).as_ptr().cast();
        // SAFETY: the buffer has so many field elements, which are words below the prime.
        assert!(
            unsafe { risc0::risc0_zkp_cuda_batch_bit_reverse(values, LOG_LEN, LEN as u32) }
                .is_null()
        );
    };
    let transform = |values: &[u64]| -> Result<Vec<u32>> {
        let mut values = on_gpu(values)?;
        reverse_order(&mut values);
        // SAFETY: as above.
        assert_eq!(
            unsafe { risc0::sppark_batch_NTT(Ptr::of(&values).as_ptr().cast(), LOG_LEN, 1) }.code,
            0
        );
        Ok(download(stream, &values)?)
    };
    // SAFETY: it has no arguments.
    assert_eq!(unsafe { risc0::sppark_init() }.code, 0);

    let (a, b) = (coefficients(1), coefficients(2));
    let pairs = transform(&a)?.into_iter().zip(transform(&b)?);
    let mut product = on_gpu(&Vec::from_iter(pairs.map(|(a, b)| u64::from(a) * u64::from(b))))?;
    // SAFETY: as above.
    assert_eq!(
        unsafe { risc0::sppark_batch_iNTT(Ptr::of(&product).as_ptr().cast(), LOG_LEN, 1) }.code,
        0
    );
    reverse_order(&mut product);

    let term = |at: usize, i: usize| a[i] % PRIME * (b[(at + LEN - i) % LEN] % PRIME) % PRIME;
    let expected = (0..LEN).map(|at| ((0..LEN).map(|i| term(at, i)).sum::<u64>() % PRIME) as u32);
    assert!(expected.eq(download(stream, &product)?));
    println!("risc0-sys: the product of two polynomials matches the CPU");
    Ok(())
}

/// The product modulo x^LEN + 1 and 2^64, rounded to its highest bits.
fn with_tfhe(stream: &Arc<CudaStream>) -> Result {
    const BITS: u32 = 11;
    let (a, b) = (coefficients(3), coefficients(4));
    let buffers = [&a, &b, &vec![0; LEN], &vec![0; LEN]].map(|values| upload(stream, values));
    let [left, right, product, rounded] = buffers;
    let (left, right, product, rounded) = (left?, right?, product?, rounded?);
    let address = |buffer: &CudaSlice<u64>| Ptr::of(buffer).as_ptr().cast();
    let (handle, len) = (stream.cu_stream().cast(), LEN as u32);
    // SAFETY: each buffer has `len` elements, and all work on them is on this stream.
    unsafe {
        let mut scratch = std::ptr::null_mut();
        tfhe::scratch_cuda_wrapping_polynomial_mul_one_to_many_64_async(
            handle,
            0,
            len,
            &mut scratch,
        );
        let [left, right, product, rounded] = [&left, &right, &product, &rounded].map(address);
        tfhe::cuda_wrapping_polynomial_mul_one_to_many_64_async(
            handle, 0, product, left, scratch, right, len, 1,
        );
        tfhe::cuda_modulus_switch_64_async(handle, 0, rounded, product, len, BITS);
        tfhe::cleanup_cuda_wrapping_polynomial_mul_one_to_many_64(handle, 0, scratch);
    }

    let term = |at: usize, i: usize| {
        let term = a[i].wrapping_mul(b[(at + LEN - i) % LEN]);
        if i > at { term.wrapping_neg() } else { term }
    };
    let expected =
        Vec::from_iter((0..LEN).map(|at| (0..LEN).map(|i| term(at, i)).fold(0, u64::wrapping_add)));
    assert_eq!(download(stream, &product)?, expected);
    let round = |x: &u64| x.wrapping_add(1 << (63 - BITS)) >> (64 - BITS);
    assert!(expected.iter().map(round).eq(download(stream, &rounded)?));
    println!("tfhe-cuda-backend: the product of two polynomials matches the CPU");
    Ok(())
}

fn main() -> Result {
    let stream = gpu_runtime::context(0)?.default_stream();
    with_risc0(&stream)?;
    with_tfhe(&stream)
}

#[test]
fn no_generated_name_ends_in_a_hash() {
    let declarations = concat!(
        include_str!(concat!(env!("OUT_DIR"), "/gpu-build/risc0.library.rs")),
        include_str!(concat!(env!("OUT_DIR"), "/gpu-build/tfhe.library.rs")),
    );
    assert!(declarations.matches("pub fn ").count() > 50);
    for name in declarations.split(|c: char| !c.is_alphanumeric() && c != '_') {
        let ending = name.rsplit_once('_').map_or("", |(_, ending)| ending);
        assert!(ending.len() < 8 || !ending.chars().all(|c| c.is_ascii_hexdigit()), "{name}");
    }
}
