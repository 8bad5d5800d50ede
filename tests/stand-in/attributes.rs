//! The attributes of a launch, and the opt-ins that are made for it.

use driver_stand_in::{Attribute, Call, KernelFacts, OptIn};
use gpu_build_tests::clusters::STORED;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::v1::all::store_7;
use gpu_runtime::{Kernel, Launch};

use crate::harness::cases;
use crate::machine::{Machine, launch_with_nulls};

cases! {
    each_option_is_one_attribute,
    a_cluster_that_the_kernel_fixes_is_left_to_the_driver,
    hopper_s_attributes_are_dropped_on_an_older_gpu,
    shared_memory_is_opted_in_to_once_and_in_full,
    a_kernel_gets_the_shared_memory_that_it_requires,
    each_gpu_has_its_own_opt_in,
    clusters_past_8_blocks_are_opted_in_to_once,
}

#[track_caller]
fn attributes(machine: Machine, kernel: &Kernel, launch: Launch) -> Vec<Attribute> {
    machine.launched(|| launch_with_nulls(kernel, &machine.stream(), launch)).attributes
}

/// The opt-ins that a launch on this GPU makes, each with the ordinal that it names.
#[track_caller]
fn opt_ins(machine: Machine, ordinal: usize, launch: Launch) -> Vec<(OptIn, usize)> {
    let stream = gpu_runtime::context(ordinal).unwrap().default_stream();
    let mut made = Vec::new();
    for call in machine.calls(|| launch_with_nulls(&store_7::KERNEL, &stream, launch)) {
        if let Call::OptIn(opt_in, ordinal) = call {
            made.push((opt_in, ordinal));
        }
    }
    made
}

fn each_option_is_one_attribute() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let plain = Launch::new((4, 2, 3), 32);
    let given = |launch| attributes(machine, &store_7::KERNEL, launch);
    assert_eq!(given(plain), []);
    assert_eq!(given(plain.cooperative()), [Attribute::Cooperative]);
    assert_eq!(given(plain.programmatic()), [Attribute::Programmatic]);
    assert_eq!(given(plain.cluster((2, 1, 3))), [Attribute::Cluster([2, 1, 3])]);
    assert_eq!(
        given(plain.cluster(4).cooperative().programmatic()),
        [Attribute::Cluster([4, 1, 1]), Attribute::Cooperative, Attribute::Programmatic]
    );

    // A launch with attributes goes through another of the driver's functions than one without.
    let stream = machine.stream().context().new_stream()?;
    for launch in [plain, plain.cooperative()] {
        let launch = launch.shared_memory(1000);
        let launched = machine.launched(|| launch_with_nulls(&store_7::KERNEL, &stream, launch));
        assert_eq!(launched.shared_memory, 1000);
        assert_eq!(launched.stream, stream.cu_stream().addr());
    }
    Ok(())
}

fn a_cluster_that_the_kernel_fixes_is_left_to_the_driver() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let pairs = STORED.kernel("plain_pairs")?;
    assert_eq!(attributes(machine, pairs, Launch::new(4, 32)), []);
    assert_eq!(attributes(machine, pairs, Launch::new(4, 32).cluster(2)), []);
    Ok(())
}

fn hopper_s_attributes_are_dropped_on_an_older_gpu() -> Outcome {
    let machine = Machine::with_gpus(&[89]);
    let launch = Launch::new(4, 32).programmatic().cluster(1);
    assert_eq!(attributes(machine, &store_7::KERNEL, launch), []);
    let cooperative = attributes(machine, &store_7::KERNEL, launch.cooperative());
    assert_eq!(cooperative, [Attribute::Cooperative]);
    Ok(())
}

fn shared_memory_is_opted_in_to_once_and_in_full() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let facts = KernelFacts { static_shared_memory: 1 << 10, ..Default::default() };
    machine.describe(&store_7::KERNEL, facts);
    let with = |bytes| opt_ins(machine, 0, Launch::new(1, 32).shared_memory(bytes));
    // The static kilobyte counts against both the 48 KB and the GPU's 100 KB.
    assert_eq!(with(47 << 10), []);
    assert_eq!(with((47 << 10) + 1), [(OptIn::SharedMemory(99 << 10), 0)]);
    assert_eq!(with(16), []);
    assert_eq!(with(99 << 10), []);
    Ok(())
}

/// CUDA C++ has no way to state this need, so the kernel's tables are written out.
fn a_kernel_gets_the_shared_memory_that_it_requires() -> Outcome {
    use gpu_runtime::__private::KernelTable;
    use gpu_runtime::__private::{Resources, Target};
    const REQUIRED: u32 = 64 * 1024;
    // SAFETY: the stand-in takes any symbol for a kernel without parameters.
    static KERNEL: Kernel = unsafe {
        gpu_runtime::__private::kernel(KernelTable {
            module: &gpu_build_tests::v1::all::MODULE,
            name: "tiled",
            symbol: c"tiled",
            demangled: "",
            parameters: &[],
            targets: &[Target::sm(90)],
            resources: &[Resources::new(Target::sm(90)).with_dynamic_shared(REQUIRED).0],
        })
    };
    let machine = Machine::with_gpus(&[90]);
    for (asked, given) in [(0, REQUIRED), (1024, REQUIRED), (REQUIRED + 16, REQUIRED + 16)] {
        let launch = Launch::new(1, 32).shared_memory(asked);
        let launched = machine.launched(|| launch_with_nulls(&KERNEL, &machine.stream(), launch));
        assert_eq!(launched.shared_memory, given);
    }
    Ok(())
}

fn each_gpu_has_its_own_opt_in() -> Outcome {
    let machine = Machine::with_gpus(&[75, 90]);
    machine.state().gpus[0].shared_memory = 64 << 10;
    let launch = Launch::new(1, 32).shared_memory(60 << 10);
    assert_eq!(opt_ins(machine, 1, launch), [(OptIn::SharedMemory(100 << 10), 1)]);
    assert_eq!(opt_ins(machine, 0, launch), [(OptIn::SharedMemory(64 << 10), 0)]);
    Ok(())
}

fn clusters_past_8_blocks_are_opted_in_to_once() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let with = |blocks: u32| opt_ins(machine, 0, Launch::new(blocks, 32).cluster(blocks));
    assert_eq!(with(8), []);
    assert_eq!(with(9), [(OptIn::LargeClusters, 0)]);
    assert_eq!(with(16), []);
    Ok(())
}
