//! The bytes that the driver is given for each kind of argument.
//!
//! The sizes and offsets here follow from the C++ sources, and not from the generated tables.

use driver_stand_in::KernelFacts;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::{basic, inputs, values};
use gpu_build_tests::{Ray, v1};
use gpu_runtime::cudarc::driver::CudaSlice;
use gpu_runtime::{Arg, Error, Kernel, Launch, Ptr};

use crate::buffers;
use crate::harness::cases;
use crate::machine::Machine;

cases! {
    scalars_enums_and_an_empty_struct,
    a_struct_has_the_device_s_layout,
    bit_fields_unions_and_packing,
    a_mapped_type_and_pointers_in_a_struct,
    buffers_views_null_and_raw_pointers,
    ordered_buffers_have_the_same_addresses,
    a_word_is_a_number_or_an_address,
    a_launch_by_name_fills_in_empty_structs,
    a_launch_by_name_takes_any_number_of_buffers,
    a_memref_fills_several_parameters if cfg!(has_mlir),
}

/// Lists the bytes of each of these numbers.
macro_rules! bytes {
    ($($number:expr),* $(,)?) => {
        vec![$($number.to_le_bytes().to_vec()),*]
    };
}

fn one_thread() -> Launch {
    Launch::new(1, 1)
}

fn address<T>(buffer: &CudaSlice<T>) -> u64 {
    Ptr::of(buffer).address()
}

/// The bytes of each argument of the launch, for a kernel whose parameters have these sizes.
#[track_caller]
fn arguments_of(
    machine: Machine,
    kernel: &Kernel,
    sizes: &[usize],
    launch: impl FnOnce() -> Result<(), Error>,
) -> Vec<Vec<u8>> {
    machine.describe(kernel, KernelFacts { parameter_sizes: sizes.to_vec(), ..Default::default() });
    let launched = machine.launched(launch);
    assert_eq!(launched.symbol, kernel.symbol());
    launched.arguments
}

fn scalars_enums_and_an_empty_struct() -> Outcome {
    let machine = Machine::for_module(&values::MODULE);
    let stream = machine.stream();
    let mut out = buffers::device::<f64>(&stream, 8);
    let wide = 6i128 << 100;
    let plain = values::Plain::Negative;
    let mode = values::Mode::On;
    let sizes = [1, 1, 2, 8, 8, 16, 4, 1, 1, 8];
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &values::scalars::KERNEL, &sizes, || unsafe {
        values::scalars(&stream, one_thread(), true, -2, 513, -4, -5, wide, plain, mode, &mut out)
    });
    let empty = 0u8;
    let expected =
        bytes![1u8, -2i8, 513u16, -4i64, -5i64, wide, -3i32, empty, 200u8, address(&out)];
    assert_eq!(given, expected);
    Ok(())
}

fn a_struct_has_the_device_s_layout() -> Outcome {
    let machine = Machine::for_module(&values::MODULE);
    let stream = machine.stream();
    let mixed = values::Mixed { flag: true, vector: [2.0, 3.0, 4.0, 5.0].into(), count: 1 << 40 };
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &values::mixed::KERNEL, &[1, 48, 8], || unsafe {
        values::mixed(&stream, one_thread(), 9, mixed, Ptr::null())
    });
    assert_eq!(given[0], [9]);
    assert_eq!(given[1][0], 1);
    assert_eq!(given[1][16..32], bytes![2f32, 3f32, 4f32, 5f32].concat());
    assert_eq!(given[1][32..40], (1u64 << 40).to_le_bytes());
    Ok(())
}

fn bit_fields_unions_and_packing() -> Outcome {
    let machine = Machine::for_module(&values::MODULE);
    let stream = machine.stream();
    let either = values::Derived_union0 { real: 0.5 };
    let grid = [[1, 2, 3], [4, 5, 6]];
    let derived = values::Derived::new(7, 5, -1, values::Mode::On, grid, either);
    let packed = values::Packed { tag: 8, value: 9.25 };
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &values::derived::KERNEL, &[32, 9, 8], || unsafe {
        values::derived(&stream, one_thread(), derived, packed, Ptr::null())
    });
    // `low` has bits 0 to 2, and `wide` the next 20. `mode` starts a byte of its own.
    let bit_fields: u32 = 5 | 0xf_ffff << 3 | 200 << 24;
    assert_eq!(given[0][..8], bytes![7i32, bit_fields].concat());
    assert_eq!(given[0][16..], bytes![1i16, 2i16, 3i16, 4i16, 5i16, 6i16, 0.5f32].concat());
    assert_eq!(given[1], bytes![8u8, 9.25f64].concat());
    Ok(())
}

fn a_mapped_type_and_pointers_in_a_struct() -> Outcome {
    let machine = Machine::for_module(&values::MODULE);
    let stream = machine.stream();
    let ray = Ray { origin: [1.0, 2.0, 3.0], length: 10.0 };
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &values::advance::KERNEL, &[16, 8], || unsafe {
        values::advance(&stream, one_thread(), ray, Ptr::null())
    });
    assert_eq!(given[0], bytes![1f32, 2f32, 3f32, 10f32].concat());

    let weights = buffers::device::<f32>(&stream, 4);
    let node = values::Node::new(Ptr::null(), Ptr::of(&weights).offset(2), 7);
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &values::walk::KERNEL, &[24, 8], || unsafe {
        values::walk(&stream, one_thread(), node, Ptr::null())
    });
    assert_eq!(given[0][..20], bytes![0u64, address(&weights) + 8, 7i32].concat());
    Ok(())
}

fn check_pointers(machine: Machine) {
    let stream = machine.stream();
    let x = buffers::device::<f32>(&stream, 16);
    let mut sum = buffers::device::<f32>(&stream, 16);
    let x_address = address(&x);
    let sum_address = address(&sum);
    let kernel = &basic::add::KERNEL;

    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, kernel, &[8; 4], || unsafe {
        basic::add(&stream, one_thread(), &x, &x.slice(3..), &mut sum.slice_mut(5..), 11)
    });
    assert_eq!(given, bytes![x_address, x_address + 12, sum_address + 20, 11u64]);

    let absent: Option<&CudaSlice<f32>> = None;
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, kernel, &[8; 4], || unsafe {
        basic::add(&stream, one_thread(), absent, Some(&x), Some(&mut sum), 1)
    });
    assert_eq!(given, bytes![0u64, x_address, sum_address, 1u64]);

    let raw = Ptr::<f32>::from_address(0xabc0);
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, kernel, &[8; 4], || unsafe {
        basic::add(&stream, one_thread(), raw, Ptr::null(), raw.offset(-4), 2)
    });
    assert_eq!(given, bytes![0xabc0u64, 0u64, 0xabb0u64, 2u64]);
}

fn buffers_views_null_and_raw_pointers() -> Outcome {
    check_pointers(Machine::for_module(&basic::MODULE));
    Ok(())
}

/// A second stream sends every launch down the path that waits for events.
fn ordered_buffers_have_the_same_addresses() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let _second = machine.stream().context().new_stream()?;
    check_pointers(machine);
    Ok(())
}

fn a_word_is_a_number_or_an_address() -> Outcome {
    let machine = Machine::for_module(&inputs::hand::MODULE);
    let stream = machine.stream();
    let mut out = buffers::device::<f32>(&stream, 34);
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &inputs::hand::fill::KERNEL, &[8, 4, 8], || unsafe {
        inputs::hand::fill(&stream, Launch::for_len(32), &mut out, 2.5, 7)
    });
    assert_eq!(given, bytes![address(&out), 2.5f32, 7u64]);
    Ok(())
}

fn a_launch_by_name_fills_in_empty_structs() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let stream = machine.stream();
    let kernel = v1::all::MODULE.kernel("total")?;
    let node = v1::all::Node { next: Ptr::from_address(0x1234), ..Default::default() };
    let mut out = buffers::device::<i32>(&stream, 1);
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, kernel, &[32, 1, 8], || unsafe {
        kernel.launch(&stream, one_thread(), [Arg::value(&node), Arg::output(&mut out)])
    });
    assert_eq!(given[0][..8], 0x1234u64.to_le_bytes());
    assert_eq!(given[1..], bytes![0u8, address(&out)]);
    Ok(())
}

/// A launch by name keeps 128 arguments on the stack. No source here has more, so the tables for
/// such a kernel are written out.
fn a_launch_by_name_takes_any_number_of_buffers() -> Outcome {
    use gpu_runtime::__private::KernelTable;
    use gpu_runtime::__private::{Parameter, Resources, Target};
    const COUNT: usize = 200;
    // SAFETY: the stand-in takes any symbol for a kernel, and is told of these parameters.
    static KERNEL: Kernel = unsafe {
        gpu_runtime::__private::kernel(KernelTable {
            module: &v1::all::MODULE,
            name: "many",
            symbol: c"many",
            demangled: "",
            parameters: &[Parameter::input::<f32>("x", "const float*").0; COUNT],
            targets: &[Target::sm(90)],
            resources: &[Resources::new(Target::sm(90)).0],
        })
    };
    let machine = Machine::with_gpus(&[90]);
    let stream = machine.stream();
    let inputs: Vec<_> = (0..COUNT).map(|_| buffers::device::<f32>(&stream, 1)).collect();
    // SAFETY: the stand-in runs no kernel.
    let given = arguments_of(machine, &KERNEL, &[8; COUNT], || unsafe {
        KERNEL.launch(&stream, one_thread(), inputs.iter().map(Arg::input))
    });
    let expected: Vec<_> = inputs.iter().map(|input| address(input).to_le_bytes()).collect();
    assert_eq!(given, expected);
    Ok(())
}

#[cfg(has_mlir)]
fn a_memref_fills_several_parameters() -> Outcome {
    use gpu_build_tests::mlir::grid;
    use gpu_runtime::MemRef;
    let machine = Machine::for_module(&grid::MODULE);
    let stream = machine.stream();
    let x = buffers::device::<f32>(&stream, 300);
    let mut out = buffers::device::<f32>(&stream, 1205);
    // Each memref is its address twice, then its offset, its sizes and its strides.
    let expected = [
        bytes![address(&x), address(&x), 0i64, 300i64, 1i64],
        bytes![address(&out), address(&out), 5i64, 300i64, 4i64, 1i64, 300i64],
        bytes![2f32, 4u64],
    ];
    let expected = expected.concat();
    let sizes: Vec<_> = expected.iter().map(Vec::len).collect();
    let mut launch = || {
        let by_columns = MemRef::new(&mut out, [300, 4]).strides([1, 300]).offset(5);
        // SAFETY: the stand-in runs no kernel.
        unsafe { grid::outer(&stream, Launch::for_len(300), &x, by_columns, 2.0, 4) }
    };
    assert_eq!(arguments_of(machine, &grid::outer::KERNEL, &sizes, &mut launch), expected);

    // With a second stream, the address is repeated on the path that waits for events.
    let _second = stream.context().new_stream()?;
    assert_eq!(arguments_of(machine, &grid::outer::KERNEL, &sizes, &mut launch), expected);
    Ok(())
}

#[cfg(not(has_mlir))]
fn a_memref_fills_several_parameters() -> Outcome {
    Err("mlir-opt was not found when this test was built".into())
}
