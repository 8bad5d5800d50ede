//! The right image is loaded, from any thread and context, and a wrong one is explained.

use std::sync::Arc;

use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{basic, inputs, math, only, state};
use gpu_build_tests::{gpu_tests, ready};
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::{Arg, Error, Launch, Module};

use crate::one_thread;
use crate::scenarios::in_fresh_process;

gpu_tests! {
    the_nearest_target_runs,
    each_format_runs_alone,
    options_reach_the_code,
    ptx_input,
    a_split_source_is_one_module,
    linked_pieces_have_all_their_shared_memory,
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
    let halve = module.kernel("halve")?;
    // SAFETY: one thread writes the one element.
    unsafe { halve.launch(stream, one_thread(), [Arg::output(&mut x), Arg::value(&divisor)])? };
    Ok(stream.clone_dtoh(&x)?[0])
}

fn the_nearest_target_runs(stream: &Arc<CudaStream>) -> Outcome {
    let (major, minor) = stream.context().compute_capability()?;
    let mut arch = stream.alloc_zeros::<i32>(1)?;
    let kernel =
        if major < 8 { &basic::before_ampere::KERNEL } else { &basic::from_ampere::KERNEL };
    // SAFETY: one thread writes the one element.
    unsafe { kernel.launch(stream, one_thread(), [Arg::output(&mut arch)])? };
    let portable = [750, 800, 860, 890, 900, 1000, 1200];
    let own = major * 100 + minor * 10;
    let nearest = portable.into_iter().rfind(|arch| *arch <= own);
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
    // Half of the smallest normal number is a denormal, which `ftz` flushes to zero.
    let smallest = f32::MIN_POSITIVE;
    assert_eq!(halved(&math::exact::MODULE, stream, smallest, 2.0)?, smallest / 2.0);
    assert_eq!(halved(&math::flushing::MODULE, stream, smallest, 2.0)?, 0.0);
    assert_eq!(halved(&math::fast::MODULE, stream, smallest, 2.0)?, smallest / 2.0);

    let expected = "a$b, `c` \"d\" 'é'\0".as_bytes();
    let mut text = stream.alloc_zeros::<std::ffi::c_char>(expected.len())?;
    // SAFETY: `text` has room for the macro and its NUL.
    unsafe { math::exact::text(stream, one_thread(), &mut text)? };
    let characters = stream.clone_dtoh(&text)?;
    let bytes: Vec<u8> = characters.iter().map(|character| character.to_ne_bytes()[0]).collect();
    assert_eq!(bytes, expected);
    Ok(())
}

fn ptx_input(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<f32>(34)?;
    // The block size that the PTX requires is the one that `for_len` takes.
    // SAFETY: `out` has room for 32 values after the first 2.
    unsafe { inputs::hand::fill(stream, Launch::for_len(32), &mut out, 2.0, 2)? };
    assert_eq!(stream.clone_dtoh(&out)?, [&[0.0; 2][..], &[3.0; 32]].concat());
    assert_eq!(inputs::hand::globals::bias.read(stream)?, [0.0, 1.0]);
    // SAFETY: the launch is refused, so nothing runs.
    let refused = unsafe { inputs::hand::fill(stream, one_thread(), &mut out, 2.0, 2) };
    assert_has(refused.unwrap_err(), &["blocks of (32, 1, 1)"]);
    Ok(())
}

fn a_split_source_is_one_module(stream: &Arc<CudaStream>) -> Outcome {
    let module = &gpu_build_tests::kernels::in_parts::MODULE;
    for (kernel, number) in module.kernels().iter().zip(1..) {
        let mut x = stream.clone_htod(&[2f64])?;
        // SAFETY: one thread writes the one element.
        unsafe { kernel.launch(stream, one_thread(), [Arg::output(&mut x)])? };
        let expected = (2.0 * f64::from(number)).sin() + 30.0 + f64::from(b'0' + number);
        assert!((stream.clone_dtoh(&x)?[0] - expected).abs() < 1e-6, "{kernel:?}");
    }
    assert_eq!(module.kernels().len(), 6);
    Ok(())
}

fn linked_pieces_have_all_their_shared_memory(stream: &Arc<CudaStream>) -> Outcome {
    use gpu_build_tests::kernels::in_pieces::{mirror, mirror_alone};
    use gpu_runtime::cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    let most = stream.context().attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let launch = |room_len: i32| Launch::new(1, 32).shared_memory(4 * room_len as u32);
    let input: Vec<i32> = (0..32).collect();
    for (factor, room_len) in [(2, 64), (3, 12_288), (4, most / 4 - 32)] {
        let mut x = stream.clone_htod(&input)?;
        let mut y = stream.clone_htod(&input)?;
        // SAFETY: each thread has an element, and the room is as long as it is said to be.
        unsafe {
            mirror(stream, launch(room_len), factor, &mut x, room_len)?;
            mirror_alone(stream, launch(room_len + 32), factor, &mut y, room_len + 32)?;
        }
        let expected: Vec<_> = input.iter().rev().map(|value| value * (1 + factor)).collect();
        assert_eq!((&stream.clone_dtoh(&x)?, &stream.clone_dtoh(&y)?), (&expected, &expected));
    }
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
    let too_large =
        unsafe { gpu_runtime::__private::global::<[u32; 2]>(&state::MODULE, "calls", c"calls") };
    let expected = ["`calls` has 4 bytes", "its Rust type has 8"];
    assert_has(too_large.read(stream).unwrap_err(), &expected);
    assert_has(too_large.write(stream, &[1, 2]).unwrap_err(), &expected);
    assert_has(too_large.address(stream.context()).unwrap_err(), &expected);
    Ok(())
}

/// No toolkit here makes such PTX, so the tables are written out as a later toolkit's would be.
fn refusal_of_ptx_newer_than_the_driver(stream: &Arc<CudaStream>) -> Outcome {
    use gpu_runtime::__private::{Image, KernelTable, ModuleTable};
    use gpu_runtime::__private::{Resources, Target};
    use gpu_runtime::{Format, Kernel};
    const TARGET: gpu_runtime::Target = Target::sm(75);
    const PTX: &[u8] =
        b".version 9.9\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n\0";
    // SAFETY: the PTX is whole, and ends in a NUL.
    static MODULE: Module = unsafe {
        gpu_runtime::__private::module(ModuleTable {
            name: "future",
            toolkit: Some((19, 9)),
            requirement: None,
            images: &[Image { bytes: PTX, objects: &[0] }],
            objects: &[gpu_runtime::__private::object(TARGET, Format::Ptx, "")],
            kernels: &[&KERNEL],
        })
    };
    // SAFETY: `k` has no parameters.
    static KERNEL: Kernel = unsafe {
        gpu_runtime::__private::kernel(KernelTable {
            module: &MODULE,
            name: "k",
            symbol: c"k",
            demangled: "",
            parameters: &[],
            targets: &[TARGET],
            resources: &[Resources::new(TARGET).0],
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
