//! Runs one kernel on the CPU, from the custom target's object, and on the GPU if there is one.

use gpu_runtime::Launch;

mod kernels {
    gpu_runtime::include_kernels!();
}

/// The kernel, as the CPU's object defines it.
type Mix = unsafe extern "C" fn(values: *mut u32, n: u32);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let n = 100_000;
    let values: Vec<u32> = (0..n).collect();

    // The object is a shared library, and the loader takes one only from a file.
    let object = kernels::hash::MODULE.image("cpu").ok_or("no CPU object")?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, object)?;
    let mut on_cpu = values.clone();
    // SAFETY: the library is the kernel's own, with this signature, and the vector holds
    // `n` elements.
    unsafe {
        let library = libloading::Library::new(file.path())?;
        let mix = library.get::<Mix>("mix")?;
        mix(on_cpu.as_mut_ptr(), n);
    }
    assert_eq!(on_cpu[1], 2654435761);

    let Ok(context) = gpu_runtime::context(0) else {
        println!("ran on the CPU alone");
        return Ok(());
    };
    let stream = context.default_stream();
    let mut on_gpu = stream.clone_htod(&values)?;
    // SAFETY: the buffer holds `n` elements.
    unsafe { kernels::hash::mix(&stream, Launch::new(64, 256), &mut on_gpu, n)? };
    assert!(stream.clone_dtoh(&on_gpu)? == on_cpu);
    println!("the GPU matches the CPU");
    Ok(())
}
