//! Which image each GPU is given, and what is said when there is none for it.

use std::ffi::{CStr, c_char};

use driver_stand_in::Call;
use gpu_build_tests::clusters::STORED;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{basic, only};
use gpu_build_tests::v1::all;
use gpu_runtime::__private::{Image, KernelTable, ModuleTable, Resources, Target};
use gpu_runtime::{Error, Format, Kernel, Launch, Module, Ptr};

use crate::harness::cases;
use crate::machine::{Machine, capability_for, capability_of, launch_with_nulls};

cases! {
    gpus_share_a_fatbin_that_is_loaded_once,
    each_gpu_gets_its_own_cubin,
    machine_code_wins_and_then_the_nearest_ptx,
    a_jetson_runs_only_its_own_machine_code,
    a_gpu_with_no_image_is_refused_beside_one_that_has,
    a_kernel_that_the_gpu_s_code_lacks_is_unavailable,
    preloading_a_module_skips_unavailable_kernels,
}

// The build's targets depend on the machine, so the rules of selection are tried on tables that
// are written out. Each image is its own name, which is all that the stand-in needs.

// SAFETY: the stand-in never reads an image.
static MIXED: Module = unsafe {
    gpu_runtime::__private::module(ModuleTable {
        name: "mixed",
        toolkit: None,
        requirement: None,
        images: &[
            Image { bytes: b"compute_75\0", objects: &[0] },
            Image { bytes: b"sm_80\0", objects: &[1] },
            Image { bytes: b"compute_86\0", objects: &[2] },
            Image { bytes: b"sm_87\0", objects: &[3] },
            Image { bytes: b"sm_90a\0", objects: &[4] },
            Image { bytes: b"sm_90\0", objects: &[5] },
            Image { bytes: b"sm_100f\0", objects: &[6] },
            Image { bytes: b"compute_101a\0", objects: &[7] },
        ],
        objects: &[
            gpu_runtime::__private::object(Target::sm(75), Format::Ptx, ""),
            gpu_runtime::__private::object(Target::sm(80), Format::Cubin, ""),
            gpu_runtime::__private::object(Target::sm(86), Format::Ptx, ""),
            gpu_runtime::__private::object(Target::sm(87), Format::Cubin, ""),
            gpu_runtime::__private::object(Target::sm_a(90), Format::Cubin, ""),
            gpu_runtime::__private::object(Target::sm(90), Format::Cubin, ""),
            gpu_runtime::__private::object(Target::sm_f(100), Format::Cubin, ""),
            gpu_runtime::__private::object(Target::sm_a(101), Format::Ptx, ""),
        ],
        kernels: &[&EVERYWHERE],
    })
};

// SAFETY: the stand-in takes any symbol for a kernel without parameters.
static EVERYWHERE: Kernel = unsafe {
    gpu_runtime::__private::kernel(KernelTable {
        module: &MIXED,
        name: "everywhere",
        symbol: c"everywhere",
        demangled: "",
        parameters: &[],
        targets: &[],
        resources: &[
            Resources::new(Target::sm(75)).0,
            Resources::new(Target::sm(80)).0,
            Resources::new(Target::sm(86)).0,
            Resources::new(Target::sm(87)).0,
            Resources::new(Target::sm_a(90)).0,
            Resources::new(Target::sm(90)).0,
            Resources::new(Target::sm_f(100)).0,
            Resources::new(Target::sm_a(101)).0,
        ],
    })
};

fn launch_on(ordinal: usize, kernel: &Kernel) -> Result<(), Error> {
    let stream = gpu_runtime::context(ordinal)?.default_stream();
    launch_with_nulls(kernel, &stream, Launch::new(2, 1))
}

/// Puts all these GPUs in one machine, and checks which image of `MIXED` each one runs.
fn check_selection(expectations: &[(u32, &str)]) -> Outcome {
    let capabilities: Vec<_> = expectations.iter().map(|(capability, _)| *capability).collect();
    let machine = Machine::with_gpus(&capabilities);
    for (ordinal, (capability, expected)) in expectations.iter().enumerate() {
        let launched = machine.launched(|| launch_on(ordinal, &EVERYWHERE));
        let image = std::ptr::with_exposed_provenance::<c_char>(launched.image);
        // SAFETY: every image of the module is static, and ends in a NUL.
        let name = unsafe { CStr::from_ptr(image) }.to_str()?;
        assert_eq!(name, *expected, "on compute capability {capability}");
    }
    Ok(())
}

fn machine_code_wins_and_then_the_nearest_ptx() -> Outcome {
    check_selection(&[
        (75, "compute_75"),
        (80, "sm_80"),
        (86, "sm_80"),
        (90, "sm_90a"),
        (100, "sm_100f"),
        (103, "sm_100f"),
        (120, "compute_86"),
    ])
}

fn a_jetson_runs_only_its_own_machine_code() -> Outcome {
    check_selection(&[
        (87, "sm_87"),
        (88, "compute_86"),
        (89, "sm_80"),
        // Thor is 10.1 to CUDA 12, and 11.0 to later drivers.
        (101, "compute_101a"),
        (110, "compute_101a"),
    ])
}

fn gpus_share_a_fatbin_that_is_loaded_once() -> Outcome {
    let machine = Machine::with_gpus(&[75, 90, 120]);
    let calls = machine.calls(|| (0..3).try_for_each(|gpu| launch_on(gpu, &all::store_7::KERNEL)));
    let loads: Vec<_> = calls.iter().filter(|call| matches!(call, Call::LoadImage(_))).collect();
    assert_eq!(loads, [&Call::LoadImage(all::fatbin().as_ptr().addr())]);
    Ok(())
}

fn each_gpu_gets_its_own_cubin() -> Outcome {
    let objects = only::cubins::MODULE.objects();
    let targets: Vec<_> = objects.iter().map(|object| object.target).collect();
    let capabilities: Vec<_> = targets.iter().copied().filter_map(capability_of).collect();
    assert!(!capabilities.is_empty());
    let machine = Machine::with_gpus(&capabilities);
    for (ordinal, target) in targets.iter().enumerate() {
        let stream = gpu_runtime::context(ordinal)?.default_stream();
        // SAFETY: the stand-in runs no kernel.
        let halve = || unsafe { only::cubins::halve(&stream, Launch::new(1, 1), Ptr::null(), 2.0) };
        let cubin = only::cubins::cubin::for_target(&target.to_string()).ok_or("no cubin")?;
        assert_eq!(machine.launched(halve).image, cubin.as_ptr().addr(), "{target}");
    }
    Ok(())
}

fn a_gpu_with_no_image_is_refused_beside_one_that_has() -> Outcome {
    let machine = Machine::with_gpus(&[90, 86]);
    let kernel = STORED.kernel("plain_pairs")?;
    machine.launched(|| launch_on(0, kernel));
    let error = machine.refused(|| launch_on(1, kernel));
    assert!(matches!(error, Error::NoImage { module: "stored", .. }), "{error}");
    let gpu = "GPU 1 (Stand-in 86, compute capability 8.6)";
    assert_has(error, &[gpu, "it holds sm_90", "GPU_BUILD_ARCHS=86"]);
    assert!(!machine.entered().contains(&"cuLibraryLoadData"));

    let context = gpu_runtime::context(1)?;
    assert!(matches!(STORED.preload(&context), Err(Error::NoImage { .. })));
    Ok(())
}

/// The one of two kernels under opposite `#if`s that a GPU for `basic` lacks.
fn kernel_left_out() -> &'static Kernel {
    if capability_for(&basic::MODULE) < 80 {
        &basic::from_ampere::KERNEL
    } else {
        &basic::before_ampere::KERNEL
    }
}

fn a_kernel_that_the_gpu_s_code_lacks_is_unavailable() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let kernel = kernel_left_out();
    let error = machine.refused(|| launch_on(0, kernel));
    assert!(matches!(error, Error::Unavailable { name, .. } if name == kernel.name()), "{error}");
    assert_has(error, &["module `basic`", "GPU 0", "its source defines it only for sm_"]);
    Ok(())
}

fn preloading_a_module_skips_unavailable_kernels() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let context = gpu_runtime::context(0)?;
    let mut expected = vec![Call::LoadImage(basic::fatbin().as_ptr().addr())];
    for kernel in basic::MODULE.kernels() {
        if kernel.name() != kernel_left_out().name() {
            expected.push(Call::LoadFunction(kernel.symbol().to_owned()));
        }
    }
    assert_eq!(machine.calls(|| basic::MODULE.preload(&context)), expected);
    Ok(())
}
