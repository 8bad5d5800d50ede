//! Reading and writing device variables.

use driver_stand_in::{Call, status};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::state::{self, globals};
use gpu_runtime::Error;

use crate::buffers::handle;
use crate::contexts::another_context;
use crate::harness::cases;
use crate::machine::Machine;

cases! {
    a_copy_is_ordered_on_its_stream_and_waited_for,
    each_context_has_its_own_variable,
    a_large_variable_is_read_onto_the_heap,
    a_missing_or_small_variable_is_never_copied,
    a_failed_copy_names_the_variable,
}

fn machine_with(symbol: &str, size: usize) -> Machine {
    let machine = Machine::for_module(&state::MODULE);
    machine.state().variables.insert(symbol.to_owned(), size);
    machine
}

fn a_copy_is_ordered_on_its_stream_and_waited_for() -> Outcome {
    let machine = machine_with("weights", 16);
    let stream = gpu_runtime::context(0)?.new_stream()?;
    let address = globals::weights.address(stream.context())?.address();
    let expected = |is_write| {
        [
            Call::Copy { stream: handle(&stream), address, size: 16, is_write },
            Call::SynchronizeStream(handle(&stream)),
        ]
    };
    let values = [5.0, 6.0, 7.0, 8.0];
    assert_eq!(machine.calls(|| globals::weights.write(&stream, &values)), expected(true));
    let (read, calls) = machine.watch(|| globals::weights.read(&stream));
    assert_eq!(read?, values);
    assert_eq!(calls, expected(false));
    Ok(())
}

fn each_context_has_its_own_variable() -> Outcome {
    let machine = machine_with("calls", 4);
    let primary = machine.stream();
    let other = another_context(machine).default_stream();
    globals::calls.write(&primary, &1)?;
    globals::calls.write(&other, &2)?;
    assert_eq!(globals::calls.read(&primary)?, 1);
    assert_eq!(globals::calls.read(&other)?, 2);
    Ok(())
}

/// The driver's variable is larger than its Rust type, which is allowed.
fn a_large_variable_is_read_onto_the_heap() -> Outcome {
    let machine = machine_with("large", 2 << 20);
    let stream = machine.stream();
    let address = globals::large.address(stream.context())?.address();
    let last = std::ptr::with_exposed_provenance_mut::<u8>(address as usize + (1 << 20) - 1);
    // SAFETY: the stand-in's device memory is the host's, and the variable has that byte.
    unsafe { last.write(9) };
    assert_eq!(globals::large.read_boxed(&stream)?.last(), Some(&9));
    Ok(())
}

fn a_missing_or_small_variable_is_never_copied() -> Outcome {
    let machine = machine_with("weights", 12);
    let stream = machine.stream();
    let small = machine.refused(|| globals::weights.write(&stream, &[0.0; 4]));
    assert!(matches!(small, Error::Unavailable { name: "weights", .. }), "{small}");
    assert_has(small, &["has 12 bytes", "its Rust type has 16"]);
    assert!(!machine.entered().iter().any(|name| name.starts_with("cuMemcpy")));

    let missing = machine.refused(|| globals::calls.read(&stream));
    assert!(matches!(missing, Error::Unavailable { name: "calls", .. }), "{missing}");
    assert_has(missing, &["is not in the code that module `state` has for GPU 0"]);
    assert!(!machine.entered().iter().any(|name| name.starts_with("cuMemcpy")));
    Ok(())
}

fn a_failed_copy_names_the_variable() -> Outcome {
    let machine = machine_with("calls", 4);
    let stream = machine.stream();
    for function in ["cuLibraryGetGlobal", "cuMemcpyDtoHAsync_v2", "cuStreamSynchronize"] {
        machine.fail(function, status::ILLEGAL_ADDRESS);
        let error = machine.refused(|| globals::calls.read(&stream));
        assert!(matches!(error, Error::Driver { subject: Some("calls"), .. }), "{error}");
        machine.recover();
    }
    Ok(())
}
