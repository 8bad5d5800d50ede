//! Launchers of kernels that have rings.

use driver_stand_in::KernelFacts;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::rust::{tiles, tiles_80};
use gpu_runtime::{Error, Launch, Ptr};

use crate::buffers::device;
use crate::harness::cases;
use crate::machine::Machine;
use crate::warm::allocations_when_warm;

cases! {
    the_launcher_encodes_the_maps_and_gives_the_shared_memory,
    a_matrix_that_the_engine_cannot_read_is_refused_on_every_gpu,
}

fn machine(capability: u32) -> Machine {
    let machine = Machine::with_gpus(&[capability]);
    machine.state().variables.insert("__gpu_panic_record".into(), 8);
    machine
}

fn the_launcher_encodes_the_maps_and_gives_the_shared_memory() -> Outcome {
    let machine = machine(90);
    let facts =
        KernelFacts { parameter_sizes: vec![8, 8, 8, 8, 128, 128], ..KernelFacts::default() };
    machine.describe(tiles::copies::window::kernel::<f64>(48)?, facts);
    let stream = machine.stream();
    let (x, mut y) = (device::<f64>(&stream, 100), device::<f64>(&stream, 16 * 48));
    let mut launch = |len| {
        tiles::copies::window(
            &stream,
            Launch::cover(),
            48,
            (&x.slice(..len), 7, 10),
            (0, 0),
            (&mut y, 48),
        )
    };
    let launched = machine.launched(|| launch(97));
    assert_eq!(launched.shared_memory, 1024 + 16 * 48 * 8);
    // The stand-in's map holds what it was given: the address, the sides, the strides and the tile.
    let map = |index: usize| {
        Vec::from_iter(
            launched.arguments[index]
                .as_chunks()
                .0
                .iter()
                .take(9)
                .map(|word| u64::from_ne_bytes(*word)),
        )
    };
    let address = Ptr::of(&x).address();
    assert_eq!(map(4), [address, 7, 10, 3, 80, 128, 16, 16, 3]);
    assert_eq!(map(5), [address, 7, 10, 1, 80, 128, 16, 16, 1]);
    assert_eq!(allocations_when_warm(|| launch(97))?, 0);
    machine.launched(|| launch(0));
    Ok(())
}

fn a_matrix_that_the_engine_cannot_read_is_refused_on_every_gpu() -> Outcome {
    let machine = machine(80);
    let stream = machine.stream();
    let (x, mut y) = (device::<u8>(&stream, 1000), device::<u8>(&stream, 16 * 256));
    let mut launch = |skipped: usize, columns, pitch| -> Result<(), Error> {
        tiles_80::copies::window(
            &stream,
            Launch::cover(),
            256,
            (&x.slice(skipped..), columns, pitch),
            (0, 0),
            (&mut y, 256),
        )
    };
    machine.launched(|| launch(16, 7, 16));
    assert!(!machine.entered().contains(&"cuTensorMapEncodeTiled"));
    assert_has(
        machine.refused(|| launch(0, 7, 7)),
        &["`x` has rows that are 7 bytes apart", "`(&buffer, 7, 16)`"],
    );
    assert_has(
        machine.refused(|| launch(3, 7, 16)),
        &["`x` starts 3 bytes after a multiple of 16"],
    );
    assert_has(
        machine.refused(|| launch(0, 7, 1 << 40)),
        &["`x` has 1 rows of 7", "under 2⁴⁰ bytes"],
    );
    assert_has(machine.refused(|| launch(0, 1 << 31, 1 << 31)), &["sides under 2³¹"]);
    Ok(())
}
