//! Runs one kernel on the CPU, from the custom target's object, and on the GPU if there is one.

use gpu_runtime::Launch;

mod kernels {
    gpu_runtime::include_kernels!();
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (values, n): (Vec<u32>, _) = ((0..100_000).collect(), 100_000);
    let mut on_cpu = values.clone();
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, kernels::hash::MODULE.image("cpu").ok_or("no CPU object")?)?;
    // SAFETY: the library is the kernel's own, with this signature, and the vector holds `n` elements.
    unsafe {
        libloading::Library::new(file.path())?.get::<unsafe extern "C" fn(*mut u32, u32)>("mix")?(
            on_cpu.as_mut_ptr(),
            n,
        )
    };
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
