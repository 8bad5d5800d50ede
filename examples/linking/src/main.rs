//! Calls a device function in another file, and launches kernels from a kernel.

use gpu_runtime::Launch;

mod kernels {
    gpu_runtime::include_kernels!();
}
use kernels::{nested, optimised, separate};

const ROWS: i32 = 40;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = gpu_runtime::context(0)?.default_stream();
    let mut y = stream.alloc_zeros::<i32>(1000)?;

    separate::globals::coefficients.write(&stream, &[3, -2, 5])?;
    // SAFETY: `y` holds 1000 elements.
    unsafe { separate::curve(&stream, Launch::for_len(1000), &mut y, 1000)? };
    assert!((0..1000).map(|x| 3 * x * x - 2 * x + 5).eq(stream.clone_dtoh(&y)?));

    optimised::globals::coefficients.write(&stream, &[1, 7, -4])?;
    // SAFETY: as above.
    unsafe { optimised::curve(&stream, Launch::for_len(1000), &mut y, 1000)? };
    assert!((0..1000).map(|x| x * x + 7 * x - 4).eq(stream.clone_dtoh(&y)?));

    let expected: Vec<_> = (0..ROWS).flat_map(|row| (0..=row).map(move |_| row)).collect();
    let mut cells = stream.alloc_zeros::<i32>(expected.len())?;
    // SAFETY: `cells` holds the whole triangle.
    unsafe { nested::triangle(&stream, Launch::new(1, ROWS as u32), &mut cells)? };
    assert_eq!(stream.clone_dtoh(&cells)?, expected);

    println!("the linked code, with {ROWS} child launches, matches the CPU");
    Ok(())
}
