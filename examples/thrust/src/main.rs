//! Makes keys with a typed launcher, and sorts them with Thrust, which needs host code.

use gpu_runtime::cudarc::driver::DevicePtrMut;
use gpu_runtime::{Launch, Ptr};

mod kernels {
    gpu_runtime::include_kernels!();
}

/// The library's functions, from host/.
mod sorting {
    gpu_runtime::include_library!("sorting");
}

const N: u32 = 100_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let image = kernels::keys::fatbin();
    let mut size = 0;
    // SAFETY: it only writes to `size`.
    assert_eq!(unsafe { sorting::keys_image(&mut size) }, image.as_ptr());
    assert_eq!(size, image.len());
    println!("C++ sees {size} bytes; built for Hopper: {}", cfg!(gpu_target = "sm_90"));

    let stream = gpu_runtime::context(0)?.default_stream();
    let mut keys = stream.alloc_zeros::<u32>(N as usize)?;
    // SAFETY: `keys` holds N elements.
    unsafe { kernels::keys::scramble(&stream, Launch::for_len(N as usize), &mut keys, N)? };
    {
        // The guard orders other streams' later use of the buffer after this one.
        let (address, _guard) = keys.device_ptr_mut(&stream);
        let keys = Ptr::from_address(address).as_ptr();
        // SAFETY: as above, and the CUDA runtime shares the device's primary context.
        assert_eq!(unsafe { sorting::sort_halves(keys, N, stream.cu_stream()) }, 0);
    }
    let mut expected: Vec<_> = (0..N).map(|i| i.wrapping_mul(2654435761) / 2).collect();
    expected.sort_unstable();
    assert_eq!(stream.clone_dtoh(&keys)?, expected);

    println!("Thrust's order of {N} keys matches the CPU");
    Ok(())
}
