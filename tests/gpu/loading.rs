//! The right image is loaded, from any thread and context, and a wrong one is explained.

use std::sync::{Arc, Barrier};

use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{basic, inputs, math, only, state};
use gpu_build_tests::{gpu_tests, ready};
use gpu_runtime::cudarc::driver::{CudaContext, CudaStream, sys};
use gpu_runtime::{Arg, Error, Global, Launch, Module};

use crate::{in_fresh_process, one_thread};

gpu_tests! {
    the_nearest_target_runs,
    each_format_runs_alone,
    options_reach_the_code,
    ptx_input,
    a_split_source_is_one_module,
    a_version_1_bundle_launches,
    ready_made_inputs: Exactly(9),
    refusal_of_a_kernel_that_this_gpu_lacks: AtLeast(8),
    refusal_of_a_module_with_no_image: AtLeast(8),
    a_variable_smaller_than_its_type_is_refused,
    refusal_of_ptx_newer_than_the_driver,
    refusal_of_ptx_without_its_compiler,
    refusal_after_a_trap,
    threads_race_to_the_first_launch,
    contexts_are_dropped_and_made_again,
}

fn halved(
    module: &Module,
    stream: &Arc<CudaStream>,
    value: f32,
    divisor: f32,
) -> Result<f32, Error> {
    let mut x = stream.clone_htod(&[value])?;
    // SAFETY: one thread writes the one element.
    unsafe {
        module.kernel("halve")?.launch(
            stream,
            one_thread(),
            [Arg::output(&mut x), Arg::value(&divisor)],
        )?
    };
    Ok(stream.clone_dtoh(&x)?[0])
}

fn the_nearest_target_runs(stream: &Arc<CudaStream>) -> Outcome {
    let (major, minor) = stream.context().compute_capability()?;
    let mut arch = stream.alloc_zeros::<i32>(1)?;
    let kernel =
        if major < 8 { &basic::before_ampere::KERNEL } else { &basic::from_ampere::KERNEL };
    // SAFETY: one thread writes the one element.
    unsafe { kernel.launch(stream, one_thread(), [Arg::output(&mut arch)])? };
    let nearest = [750, 800, 860, 890, 900, 1000, 1200]
        .into_iter()
        .rfind(|arch| *arch <= major * 100 + minor * 10);
    assert_eq!(Some(stream.clone_dtoh(&arch)?[0]), nearest);
    // SAFETY: one thread writes the one element.
    unsafe { only::fallback::before_ampere(stream, one_thread(), &mut arch)? };
    assert_eq!(stream.clone_dtoh(&arch)?, [750]);
    Ok(())
}

fn each_format_runs_alone(stream: &Arc<CudaStream>) -> Outcome {
    for module in [&only::cubins::MODULE, &only::text::MODULE, &math::debug::MODULE] {
        assert_eq!(halved(module, stream, 7.0, 2.0)?, 3.5);
    }
    Ok(())
}

fn options_reach_the_code(stream: &Arc<CudaStream>) -> Outcome {
    assert_eq!(
        halved(&math::exact::MODULE, stream, f32::MIN_POSITIVE, 2.0)?,
        f32::MIN_POSITIVE / 2.0
    );
    assert_eq!(halved(&math::flushing::MODULE, stream, f32::MIN_POSITIVE, 2.0)?, 0.0);
    assert_eq!(
        halved(&math::fast::MODULE, stream, f32::MIN_POSITIVE, 2.0)?,
        f32::MIN_POSITIVE / 2.0
    );
    let expected = "a$b, `c` \"d\" 'é'\0".as_bytes();
    let mut text = stream.alloc_zeros::<std::ffi::c_char>(expected.len())?;
    // SAFETY: `text` has room for the macro and its NUL.
    unsafe { math::exact::text(stream, one_thread(), &mut text)? };
    assert!(
        stream
            .clone_dtoh(&text)?
            .into_iter()
            .map(|c| c.to_ne_bytes()[0])
            .eq(expected.iter().copied())
    );
    Ok(())
}

fn ptx_input(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<f32>(34)?;
    // The block size that the PTX requires is the one that `for_len` takes.
    // SAFETY: `out` has room for 32 values after the first 2.
    unsafe { inputs::hand::fill(stream, Launch::for_len(32), &mut out, 2.0, 2)? };
    assert_eq!(stream.clone_dtoh(&out)?, [&[0.0; 2][..], &[3.0; 32]].concat());
    assert_eq!(inputs::hand::globals::bias.read(stream)?, [0.0, 1.0]);
    assert_has(
        // SAFETY: the launch is refused, so nothing runs.
        unsafe { inputs::hand::fill(stream, one_thread(), &mut out, 2.0, 2) }.unwrap_err(),
        &["blocks of (32, 1, 1)"],
    );
    Ok(())
}

fn a_split_source_is_one_module(stream: &Arc<CudaStream>) -> Outcome {
    let module = &gpu_build_tests::kernels::in_parts::MODULE;
    for (kernel, number) in module.kernels().iter().zip(1..) {
        let mut x = stream.clone_htod(&[2f64])?;
        // SAFETY: one thread writes the one element.
        unsafe { kernel.launch(stream, one_thread(), [Arg::output(&mut x)])? };
        let expected = (2.0 * f64::from(number)).sin() + 30.0 + f64::from(b'0' + number);
        assert!((stream.clone_dtoh(&x)?[0] - expected).abs() < 1e-12, "{kernel:?}");
    }
    assert_eq!(module.kernels().len(), 6);
    Ok(())
}

fn a_version_1_bundle_launches(stream: &Arc<CudaStream>) -> Outcome {
    use gpu_build_tests::v1::all;
    let mut node = all::Node {
        mode: all::Mode::Down,
        either: all::Either { whole: 20 },
        list: [0, 0, 3000],
        ..Default::default()
    };
    node.set_small(5);
    node.pair.y = 40000.0;
    let mut out = stream.alloc_zeros::<i32>(1)?;
    all::globals::bias.write(stream, &500_000)?;
    // SAFETY: one thread writes the one element.
    unsafe { all::total(stream, one_thread(), node, &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, [543_124]);
    // SAFETY: one thread writes the one element.
    unsafe { all::store_7(stream, one_thread(), &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, [7]);
    Ok(())
}

fn ready_made_inputs(stream: &Arc<CudaStream>) -> Outcome {
    let mut x = stream.clone_htod(&[1f32, 2.0])?;
    // SAFETY: `x` has 2 elements.
    unsafe { ready::from_fatbin::scale_f32(stream, Launch::for_len(2), &mut x, 3.0, 2)? };
    // A cubin does not say that a parameter is a float.
    // SAFETY: as above.
    unsafe { ready::from_cubin::scale_f32(stream, Launch::for_len(1), &mut x, 5f32.to_bits(), 1)? };
    assert_eq!(stream.clone_dtoh(&x)?, [15.0, 6.0]);
    Ok(())
}

fn refusal_of_a_kernel_that_this_gpu_lacks(stream: &Arc<CudaStream>) -> Outcome {
    let mut arch = stream.alloc_zeros::<i32>(1)?;
    // SAFETY: one thread writes the one element.
    let error = unsafe { basic::before_ampere(stream, one_thread(), &mut arch) }.unwrap_err();
    assert!(matches!(error, Error::Unavailable { name: "before_ampere", .. }));
    assert_has(error, &["module `basic`", &stream.context().name()?, "only for sm_75"]);
    basic::MODULE.preload(stream.context())?;
    // SAFETY: one thread writes the one element.
    Ok(unsafe { basic::from_ampere(stream, one_thread(), &mut arch) }?)
}

fn refusal_of_a_module_with_no_image(stream: &Arc<CudaStream>) -> Outcome {
    let error = halved(&only::turing::MODULE, stream, 1.0, 1.0).unwrap_err();
    assert!(matches!(error, Error::NoImage { module: "only::turing", .. }));
    assert_has(
        error,
        &[&stream.context().name()?, "compute capability", "needs sm_75", "GPU_BUILD_ARCHS"],
    );
    Ok(())
}

fn a_variable_smaller_than_its_type_is_refused(stream: &Arc<CudaStream>) -> Outcome {
    // SAFETY: any bytes are valid for the type. That it is too large is what is tested.
    let too_large = unsafe { Global::<[u32; 2]>::new(&state::MODULE, "calls", c"calls") };
    let expected = ["`calls` has 4 bytes", "its Rust type has 8"];
    assert_has(too_large.read(stream).unwrap_err(), &expected);
    assert_has(too_large.write(stream, &[1, 2]).unwrap_err(), &expected);
    assert_has(too_large.address(stream.context()).unwrap_err(), &expected);
    Ok(())
}

/// No toolkit here makes such PTX, so the tables are written out as a later toolkit's would be.
fn refusal_of_ptx_newer_than_the_driver(stream: &Arc<CudaStream>) -> Outcome {
    use gpu_runtime::__private::{Image, KernelTable, ModuleTable};
    use gpu_runtime::{Format, Kernel, Object, Resources, Target};
    const TARGET: Target = Target::sm(75);
    // SAFETY: the PTX is whole, and ends in a NUL.
    static MODULE: Module = unsafe {
        Module::new(ModuleTable {
        name: "future",
        toolkit: Some((19, 9)),
        requirement: None,
        images: &[Image {
            bytes:
                b".version 9.9\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n\0",
            objects: &[0],
        }],
        objects: &[Object::new(TARGET, Format::Ptx, "")],
        kernels: &[&KERNEL],
    })
    };
    // SAFETY: `k` has no parameters.
    static KERNEL: Kernel = unsafe {
        Kernel::new(KernelTable {
            module: &MODULE,
            name: "k",
            symbol: c"k",
            demangled: "",
            parameters: &[],
            targets: &[TARGET],
            resources: &[Resources::new(TARGET)],
        })
    };
    assert_has(
        MODULE.preload(stream.context()).unwrap_err(),
        &["too new", "CUDA 19.9", "the driver supports CUDA 1", "Update the driver"],
    );
    Ok(())
}

fn refusal_of_ptx_without_its_compiler(_: &Arc<CudaStream>) -> Outcome {
    let said =
        in_fresh_process("jit", &[("CUDA_DISABLE_PTX_JIT", "1"), ("CUDA_CACHE_DISABLE", "1")])?;
    assert_has(said, &["module `only::fallback` has", "GPU_BUILD_ARCHS="]);
    Ok(())
}

fn refusal_after_a_trap(_: &Arc<CudaStream>) -> Outcome {
    assert_has(in_fresh_process("trap", &[])?, &["`count`", "An earlier kernel faulted"]);
    Ok(())
}

fn threads_race_to_the_first_launch(_: &Arc<CudaStream>) -> Outcome {
    assert_has(in_fresh_process("race", &[])?, &["32 threads agree"]);
    Ok(())
}

fn contexts_are_dropped_and_made_again(_: &Arc<CudaStream>) -> Outcome {
    assert_has(in_fresh_process("contexts", &[])?, &["calls: [1, 1, 1, 1, 1, 1, 1, 1, 2]"]);
    Ok(())
}

/// The parts of tests that need a process in which nothing has been loaded, or that ruin it.
pub fn scenario(name: &str) -> Outcome {
    if name == "contexts" {
        return fresh_contexts();
    }
    let stream = gpu_runtime::context(0)?.default_stream();
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    match name {
        "jit" => println!(
            "{}",
            // SAFETY: every thread adds to the one element, atomically.
            unsafe { only::fallback::count(&stream, one_thread(), &mut threads) }.unwrap_err()
        ),
        "trap" => {
            // SAFETY: it touches no memory.
            unsafe { basic::trap(&stream, one_thread())? };
            stream.synchronize().unwrap_err();
            println!(
                "{}",
                // SAFETY: every thread adds to the one element, atomically.
                unsafe { basic::count(&stream, one_thread(), &mut threads) }.unwrap_err()
            );
        }
        _ => {
            let start = Barrier::new(32);
            let race = |index: u32| {
                let stream = gpu_runtime::context(0)?.new_stream()?;
                let mut threads = stream.alloc_zeros::<u64>(1)?;
                start.wait();
                // SAFETY: every thread adds to the one element, atomically.
                unsafe {
                    basic::count(
                        &stream,
                        Launch::new(index, 32).shared_memory(index * 2000),
                        &mut threads,
                    )?
                };
                Ok::<_, Error>(stream.clone_dtoh(&threads)?[0])
            };
            std::thread::scope(|scope| {
                let handles: Vec<_> =
                    (1..=32).map(|index| (index, scope.spawn(move || race(index)))).collect();
                handles.into_iter().for_each(|(index, handle)| {
                    assert_eq!(handle.join().unwrap().unwrap(), u64::from(index) * 32)
                });
            });
            println!("32 threads agree");
        }
    }
    Ok(())
}

/// Each context starts with its own globals, and the shared-memory opt-in outlives them all.
fn fresh_contexts() -> Outcome {
    let calls_after_one = |context: &Arc<CudaContext>| {
        let stream = context.default_stream();
        let mut x = stream.alloc_zeros::<f32>(4)?;
        // SAFETY: `x` has an element for each of the 4 threads.
        unsafe { state::weigh(&stream, Launch::new(1, 4).shared_memory(60 << 10), &mut x)? };
        state::globals::calls.read(&stream)
    };
    let mut calls = Vec::new();
    // More than the runtime remembers functions for.
    for _ in 0..6 {
        calls.push(calls_after_one(&CudaContext::new(0)?)?);
    }
    let primary = CudaContext::new(0)?;
    calls.push(calls_after_one(&primary)?);
    // SAFETY: the type is that in cuda.h, and the new context is handed to cudarc alone.
    let second = unsafe {
        // cudarc binds a different version of this function for each toolkit.
        let driver =
            libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })?;
        let create =
            driver
                .get::<unsafe extern "system" fn(*mut sys::CUcontext, u32, i32) -> sys::CUresult>(
                    "cuCtxCreate_v2",
                )?;
        let mut raw = std::ptr::null_mut();
        create(&mut raw, 0, primary.cu_device()).result()?;
        CudaContext::from_raw_context(0, primary.cu_device(), raw)?
    };
    calls.extend([calls_after_one(&second)?, calls_after_one(&primary)?]);
    let foreign = second.new_stream()?;
    assert!(matches!(
        // SAFETY: the stream is alive until after the call.
        unsafe { gpu_runtime::borrow_stream(0, foreign.cu_stream().cast()) },
        Err(Error::ForeignContext { .. })
    ));
    println!("calls: {calls:?}");
    Ok(())
}
