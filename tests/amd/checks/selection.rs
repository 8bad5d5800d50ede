//! The device's name and features choose the code object.

use amd_tests::chosen::{by_features, elsewhere, generic};
use amd_tests::kernels::{waves, wide_waves};
use gpu_runtime::{Arg, Error, Launch, Module, download, hip};

use crate::vendor::{Outcome, Stream, assert_has, gpu_tests};

gpu_tests! {
    both_wave_sizes,
    features_choose_among_objects: emulator,
    a_generic_target_runs_or_asks_for_a_newer_hip: emulator,
    no_image_names_the_device_and_what_was_built: emulator,
    a_missing_device_is_an_error,
}

fn is_gfx9(stream: &Stream) -> bool {
    stream.context().processor().starts_with("gfx9")
}

/// How many threads run in step, in the module's code for this GPU.
fn lanes(stream: &Stream, module: &Module) -> Result<u32, Error> {
    let mut lanes = stream.alloc_zeros::<u32>(128)?;
    // SAFETY: there is an element for each thread.
    unsafe {
        module.kernel("width")?.launch(stream, Launch::new(1, 128), [Arg::output(&mut lanes)])
    }?;
    Ok(download(stream, &lanes)?[127])
}

fn both_wave_sizes(stream: &Stream) -> Outcome {
    assert_eq!(lanes(stream, &waves::MODULE)?, if is_gfx9(stream) { 64 } else { 32 });
    assert_eq!(lanes(stream, &wide_waves::MODULE)?, 64);
    Ok(())
}

/// The emulator's gfx942 has `xnack` off, and HIP refuses the object that has it on.
fn features_choose_among_objects(stream: &Stream) -> Outcome {
    match lanes(stream, &by_features::MODULE) {
        found if is_gfx9(stream) => assert_eq!(found?, 64),
        refused => assert_has(refused.unwrap_err(), &["gfx1100", "gfx942:xnack+", "gfx942:xnack-"]),
    }
    Ok(())
}

fn a_generic_target_runs_or_asks_for_a_newer_hip(stream: &Stream) -> Outcome {
    match lanes(stream, &generic::MODULE) {
        Ok(found) => assert_eq!(found, if is_gfx9(stream) { 64 } else { 32 }),
        Err(refused) => assert_has(refused, &["by HIP 6.3", "A generic target needs HIP 6.4"]),
    }
    Ok(())
}

fn no_image_names_the_device_and_what_was_built(stream: &Stream) -> Outcome {
    let refused = lanes(stream, &elsewhere::MODULE).unwrap_err();
    assert!(matches!(refused, Error::NoImage { .. }));
    assert_has(
        refused,
        &["module `elsewhere`", stream.context().processor(), "gfx90a", "GPU_BUILD_ARCHS"],
    );
    Ok(())
}

fn a_missing_device_is_an_error(_: &Stream) -> Outcome {
    assert!(matches!(hip::context(99), Err(Error::NoDevice { ordinal: 99, .. })));
    Ok(())
}
