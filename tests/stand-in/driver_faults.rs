//! A driver that is missing, unfit or failing gives an error that says what to do, never a panic.

use std::path::Path;

use driver_stand_in::status;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::v1::all::store_7;
use gpu_runtime::cudarc::driver::sys::CUresult;
use gpu_runtime::{Error, Launch, Ptr};

use crate::harness::{cases, replace_driver};
use crate::machine::Machine;

cases! {
    a_driver_that_cannot_be_loaded,
    a_library_that_is_no_driver,
    the_toolkit_s_stub,
    a_driver_that_fails_to_start,
    a_driver_older_than_cuda_12_4,
    a_driver_for_cuda_12_4_is_new_enough,
    a_machine_without_a_gpu,
    an_ordinal_past_the_last_gpu,
    a_refused_image_is_explained_whichever_call_reports_it,
    a_symbol_that_the_driver_lacks_is_unavailable,
    a_failure_to_load_is_not_remembered,
    a_failed_opt_in_stops_the_launch_and_is_tried_again,
    the_fault_of_an_earlier_kernel_is_explained,
    a_status_that_cudarc_lacks_is_an_unknown_error,
}

/// The driver loads lazily, so any of these may be the first to look at an image.
const LOADING_CALLS: [&str; 4] =
    ["cuLibraryLoadData", "cuLibraryGetKernel", "cuKernelGetAttribute", "cuKernelGetFunction"];

fn launch_as(launch: Launch) -> Result<(), Error> {
    let stream = gpu_runtime::context(0)?.default_stream();
    // SAFETY: the stand-in runs no kernel.
    unsafe { store_7(&stream, launch, Ptr::null()) }
}

fn launch() -> Result<(), Error> {
    launch_as(Launch::new(1, 1))
}

#[track_caller]
fn assert_no_driver(error: Error, parts: &[&str]) {
    assert!(matches!(error, Error::NoDriver { .. }), "{error}");
    assert_has(error, parts);
}

/// The loader stops at a file that is no library, so a real driver further on stays hidden.
fn a_driver_that_cannot_be_loaded() -> Outcome {
    replace_driver(&Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"))?;
    assert_no_driver(launch().unwrap_err(), &["could not be loaded", "Install the NVIDIA driver"]);
    Ok(())
}

fn a_library_that_is_no_driver() -> Outcome {
    if cfg!(windows) {
        replace_driver(&Path::new(&std::env::var("SystemRoot")?).join("system32/version.dll"))?;
    } else {
        let maps = std::fs::read_to_string("/proc/self/maps")?;
        let mut mapped_files = maps.split_whitespace();
        let libc = mapped_files.find(|path| path.contains("/libc.") || path.contains("/libc-"));
        replace_driver(Path::new(libc.ok_or("the C library is not mapped")?))?;
    }
    assert_no_driver(launch().unwrap_err(), &["is incomplete (it lacks cuInit)"]);
    Ok(())
}

fn the_toolkit_s_stub() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    for function in ["cuInit", "cuDriverGetVersion", "cuDeviceGetCount"] {
        machine.fail(function, status::STUB_LIBRARY);
    }
    assert_no_driver(machine.refused(launch), &["link-time stub", "`stubs`"]);
    Ok(())
}

fn a_driver_that_fails_to_start() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.fail("cuInit", status::SYSTEM_DRIVER_MISMATCH);
    assert_no_driver(machine.refused(launch), &["cuInit failed with error 803", "reboot"]);
    Ok(())
}

fn a_driver_older_than_cuda_12_4() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.state().version = 12_030;
    assert_no_driver(machine.refused(launch), &["supports CUDA 12.3", "Update the NVIDIA driver"]);

    // A context that cudarc made has not been through the check.
    let stream = gpu_runtime::cudarc::driver::CudaContext::new(0)?.default_stream();
    // SAFETY: the stand-in runs no kernel.
    let error = machine.refused(|| unsafe { store_7(&stream, Launch::new(1, 1), Ptr::null()) });
    assert_no_driver(error, &["supports CUDA 12.3"]);
    Ok(())
}

fn a_driver_for_cuda_12_4_is_new_enough() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.state().version = 12_040;
    assert_eq!(machine.launched(launch).symbol, store_7::KERNEL.symbol());
    Ok(())
}

fn a_machine_without_a_gpu() -> Outcome {
    let error = Machine::with_gpus(&[]).refused(launch);
    assert!(matches!(error, Error::NoDevice { ordinal: 0, count: 0, .. }), "{error}");
    Ok(())
}

fn an_ordinal_past_the_last_gpu() -> Outcome {
    let error = Machine::with_gpus(&[90, 90]).refused(|| gpu_runtime::context(2));
    assert!(matches!(error, Error::NoDevice { ordinal: 2, count: 2, .. }), "{error}");
    assert_has(error, &["there is no GPU 2: the driver sees 2"]);
    Ok(())
}

fn a_refused_image_is_explained_whichever_call_reports_it() -> Outcome {
    let machine = Machine::with_gpus(&[120]);
    let explanations = [
        (status::NO_BINARY_FOR_GPU, "has no code for GPU 0"),
        (status::UNSUPPORTED_PTX_VERSION, "too new for the driver: it was built with CUDA 1"),
        (status::JIT_COMPILATION_DISABLED, "Unset CUDA_DISABLE_PTX_JIT"),
        (status::JIT_COMPILER_NOT_FOUND, "PTX compiler is missing"),
        (status::INVALID_IMAGE, "with CUDA_ERROR_INVALID_IMAGE"),
        (status::INVALID_PTX, "the driver supports CUDA 13.0"),
    ];
    for function in LOADING_CALLS {
        for (status, explanation) in explanations {
            machine.fail(function, status);
            let error = machine.refused(launch);
            assert!(matches!(error, Error::NoImage { module: "all", .. }), "{function}: {error}");
            assert_has(error, &[explanation, "GPU_BUILD_ARCHS"]);
        }
        machine.recover();
    }
    Ok(())
}

fn a_symbol_that_the_driver_lacks_is_unavailable() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.fail("cuLibraryGetKernel", status::NOT_FOUND);
    let error = machine.refused(launch);
    assert!(matches!(error, Error::Unavailable { name: "store_7", .. }), "{error}");
    Ok(())
}

fn a_failure_to_load_is_not_remembered() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    for function in LOADING_CALLS {
        machine.fail(function, status::OUT_OF_MEMORY);
        let error = machine.refused(launch);
        assert!(matches!(error, Error::Driver { subject: Some(_), .. }), "{function}: {error}");
        assert_has(error, &["CUDA_ERROR_OUT_OF_MEMORY"]);
        machine.recover();
    }
    machine.launched(launch);
    Ok(())
}

fn a_failed_opt_in_stops_the_launch_and_is_tried_again() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    for needy in [Launch::new(1, 1).shared_memory(60 << 10), Launch::new(16, 1).cluster(16)] {
        machine.fail("cuKernelSetAttribute", status::OUT_OF_MEMORY);
        let error = machine.refused(|| launch_as(needy));
        assert!(matches!(error, Error::Driver { subject: Some("store_7"), .. }), "{error}");
        machine.recover();
        machine.launched(|| launch_as(needy));
    }
    Ok(())
}

fn the_fault_of_an_earlier_kernel_is_explained() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.fail("cuLaunchKernel", status::ILLEGAL_ADDRESS);
    let parts = ["`store_7`", "CUDA_ERROR_ILLEGAL_ADDRESS", "An earlier kernel faulted"];
    assert_has(launch().unwrap_err(), &parts);
    Ok(())
}

fn a_status_that_cudarc_lacks_is_an_unknown_error() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.fail("cuLaunchKernel", 998);
    let Err(Error::Driver { source, .. }) = launch() else { panic!("it was not the driver's") };
    assert_eq!(source.0, CUresult::CUDA_ERROR_UNKNOWN);
    Ok(())
}
