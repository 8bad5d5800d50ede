//! Every kind of argument arrives.

use std::ffi::c_void;
use std::sync::Arc;

use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::{self, basic, state, values};
use gpu_build_tests::{Ray, gpu_tests, random};
use gpu_runtime::cudarc::driver::{CudaStream, sys};
use gpu_runtime::float8::{F8E4M3, F8E5M2};
use gpu_runtime::half::{bf16, f16};
use gpu_runtime::types::*;
use gpu_runtime::{Launch, Ptr};

use crate::one_thread;

gpu_tests! {
    buffers_views_null_and_raw_pointers,
    a_char_then_an_aligned_struct,
    scalars_enums_and_tags,
    small_floats_and_vectors,
    bases_bit_fields_unions_and_packing,
    void_pointers_references_and_pointers_to_pointers,
    structs_in_buffers_and_behind_pointers,
    textures_and_surfaces,
    globals_are_read_and_written,
    random_signatures_echo_every_field,
    tables_agree_with_the_driver,
}

fn buffers_views_null_and_raw_pointers(stream: &Arc<CudaStream>) -> Outcome {
    let a = stream.clone_htod(&[1f32, 2.0, 3.0, 4.0])?;
    let mut sum = stream.alloc_zeros::<f32>(4)?;
    // SAFETY: both inputs and the output have 2 elements from where they start.
    unsafe {
        basic::add(stream, Launch::for_len(2), &a.slice(2..), &a, &mut sum.slice_mut(1..), 2)?
    };
    assert_eq!(stream.clone_dtoh(&sum)?, [0.0, 4.0, 6.0, 0.0]);
    let in_place = Ptr::of(&sum);
    // SAFETY: `sum` has 4 elements, and each thread touches only its own.
    unsafe { basic::add(stream, Launch::for_len(4), in_place, Ptr::null(), in_place, 4)? };
    // SAFETY: element 3 is the last of `sum`.
    unsafe { basic::add(stream, Launch::for_len(1), &a, Some(&a), in_place.offset(3), 1)? };
    assert_eq!(stream.clone_dtoh(&sum)?, [100.0, 104.0, 106.0, 2.0]);
    Ok(())
}

fn a_char_then_an_aligned_struct(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<f64>(7)?;
    let mixed = values::Mixed { flag: true, vector: [2.0, 3.0, 4.0, 5.0].into(), count: 1 << 40 };
    // SAFETY: one thread writes a fixed number of values, and `out` holds them.
    unsafe { values::mixed(stream, one_thread(), 9, mixed, &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, [9.0, 1.0, 2.0, 3.0, 4.0, 5.0, 2f64.powi(40)]);
    Ok(())
}

fn scalars_enums_and_tags(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<f64>(8)?;
    let plain = values::Plain::Negative;
    let mode = values::Mode::On;
    let wide = 6i128 << 100;
    let launch = one_thread();
    // SAFETY: one thread writes a fixed number of values, and `out` holds them.
    unsafe {
        values::scalars(stream, launch, true, -2, 65535, -4, -5isize, wide, plain, mode, &mut out)?
    };
    assert_eq!(stream.clone_dtoh(&out)?, [1.0, -2.0, 65535.0, -4.0, -5.0, 6.0, -3.0, 200.0]);
    Ok(())
}

fn small_floats_and_vectors(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<f32>(6)?;
    let b = stream.clone_htod(&[bf16::from_f32(-2.5)])?;
    let e5 = stream.clone_htod(&[F8E5M2::from_f32(96.0)])?;
    let pair = Half2::new(f16::from_f32(3.0), f16::from_f32(0.125));
    let half = f16::from_f32(1.5);
    let e4 = F8E4M3::from_f32(1.75);
    // SAFETY: one thread writes a fixed number of values, and `out` holds them.
    unsafe { values::small_floats(stream, one_thread(), half, &b, pair, e4, &e5, &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, [1.5, -2.5, 3.0, 0.125, 1.75, 96.0]);

    let mut out = stream.alloc_zeros::<f64>(5)?;
    let d = stream.clone_htod(&[Double2::default(), Double2::new(0.0, 3.5)])?;
    let c = Char3::new(0, 0, -1);
    let s = UShort2::new(0, 2);
    let l = LongLong3::new(0, 0, -5);
    // SAFETY: one thread writes a fixed number of values, and `out` holds them.
    unsafe { values::vectors(stream, one_thread(), c, s, &d, Dim3::new(0, 4, 0), l, &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, [-1.0, 2.0, 3.5, 4.0, -5.0]);
    Ok(())
}

fn bases_bit_fields_unions_and_packing(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<f64>(8)?;
    let either = values::Derived_union0 { real: 0.5 };
    let mut derived =
        values::Derived::new(1, 0, -300_000, values::Mode::On, [[0; 3], [0, 0, -7]], either);
    derived.set_low(5);
    let packed = values::Packed { tag: 8, value: 9.25 };
    // SAFETY: one thread writes a fixed number of values, and `out` holds them.
    unsafe { values::derived(stream, one_thread(), derived, packed, &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, [1.0, 5.0, -300_000.0, 200.0, -7.0, 0.5, 8.0, 9.25]);
    Ok(())
}

fn void_pointers_references_and_pointers_to_pointers(stream: &Arc<CudaStream>) -> Outcome {
    let bytes = stream.clone_htod(&[0x2000u16])?;
    let row = stream.clone_htod(&[0f32, 0.0, 300.0])?;
    let input = stream.clone_htod(&[1])?;
    let rows = stream.clone_htod(&[Ptr::null(), Ptr::of(&row)])?;
    let three = stream.clone_htod(&[[0f32, 0.0, 4000.0]])?;
    let mut out = stream.alloc_zeros::<i32>(1)?;
    let mut copy = stream.alloc_zeros::<i16>(1)?;
    // SAFETY: one thread reads what is set up above, and never follows the null pointers.
    unsafe {
        values::pointers(
            stream,
            one_thread(),
            &bytes,
            &rows,
            &input,
            &mut out,
            &mut copy,
            &three,
            Ptr::<c_void>::null(),
        )?
    };
    assert_eq!(stream.clone_dtoh(&out)?, [1 + 0x20 + 300 + 4000]);
    assert_eq!(stream.clone_dtoh(&copy)?, [77]);
    Ok(())
}

fn structs_in_buffers_and_behind_pointers(stream: &Arc<CudaStream>) -> Outcome {
    // `Interval` is one type, whichever module names it.
    let narrow = basic::Interval::new(0.0, 1.0);
    let wide = kernels::types::Interval::new(2.0, 5.0);
    let intervals = stream.clone_htod(&[narrow, wide])?;
    let mut widest = stream.alloc_zeros::<values::Interval>(1)?;
    // SAFETY: `intervals` has 2 elements, and `widest` one.
    unsafe { values::widest(stream, one_thread(), &intervals, 2, &mut widest)? };
    let mut x = stream.clone_htod(&[1f32, 3.0, 9.0])?;
    // SAFETY: `x` has 3 elements.
    unsafe { basic::clamp(stream, Launch::for_len(3), stream.clone_dtoh(&widest)?[0], &mut x, 3)? };
    assert_eq!(stream.clone_dtoh(&x)?, [2.0, 3.0, 5.0]);

    let last = values::Node { next: Ptr::null(), weights: Ptr::of(&x).offset(2), value: 100 };
    let second = stream.clone_htod(&[last])?;
    let first = values::Node::new(Ptr::of(&second), Ptr::of(&x), 7);
    let mut total = stream.alloc_zeros::<f32>(1)?;
    // SAFETY: the list ends in null, and its nodes point into live buffers.
    unsafe { values::walk(stream, one_thread(), first, &mut total)? };
    assert_eq!(stream.clone_dtoh(&total)?, [514.0]);

    let value =
        values::OnlyPointedTo { tag: 1, value: 2.0, at: values::OnlyPointedTo_at { x: 3, y: 4 } };
    let from = stream.clone_htod(&[value])?;
    let to = stream.alloc_zeros::<values::OnlyPointedTo>(1)?;
    // SAFETY: both buffers hold one value of the same type.
    unsafe { values::copy_pointed(stream, one_thread(), &from, Ptr::of(&to).cast())? };
    assert_eq!(stream.clone_dtoh(&to)?, [value]);

    let mut end = stream.alloc_zeros::<Float3>(1)?;
    let ray = Ray { origin: [1.0, 2.0, 3.0], length: 10.0 };
    // SAFETY: one thread writes the one element.
    unsafe { values::advance(stream, one_thread(), ray, &mut end)? };
    assert_eq!(stream.clone_dtoh(&end)?, [Float3::new(11.0, 2.0, 3.0)]);
    Ok(())
}

fn textures_and_surfaces(stream: &Arc<CudaStream>) -> Outcome {
    let texels: Vec<f32> = (0..8).map(|i| i as f32 * 1.5).collect();
    let mut out = stream.alloc_zeros::<f32>(2)?;
    // SAFETY: each descriptor is zeroed or filled in, and the array outlives the launch
    // that uses it.
    unsafe {
        let mut array = std::ptr::null_mut();
        let mut texture = 0;
        let mut surface = 0;
        let format = sys::CUarray_format::CU_AD_FORMAT_FLOAT;
        let shape = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: 4,
            Height: 2,
            Depth: 0,
            Format: format,
            NumChannels: 1,
            Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
        };
        sys::cuArray3DCreate_v2(&mut array, &shape).result()?;
        let mut copy = std::mem::MaybeUninit::<sys::CUDA_MEMCPY2D>::zeroed();
        let fields = copy.as_mut_ptr();
        (*fields).srcMemoryType = sys::CUmemorytype::CU_MEMORYTYPE_HOST;
        (*fields).srcHost = texels.as_ptr().cast();
        (*fields).srcPitch = 16;
        (*fields).dstMemoryType = sys::CUmemorytype::CU_MEMORYTYPE_ARRAY;
        (*fields).dstArray = array;
        (*fields).WidthInBytes = 16;
        (*fields).Height = 2;
        sys::cuMemcpy2D_v2(fields).result()?;
        let mut resource: sys::CUDA_RESOURCE_DESC = std::mem::zeroed();
        resource.res.array.hArray = array;
        sys::cuTexObjectCreate(&mut texture, &resource, &std::mem::zeroed(), std::ptr::null())
            .result()?;
        sys::cuSurfObjectCreate(&mut surface, &resource).result()?;
        values::sample(
            stream,
            one_thread(),
            TextureObject(texture),
            SurfaceObject(surface),
            &mut out,
        )?;
        assert_eq!(stream.clone_dtoh(&out)?, [texels[5], texels[3]]);
        sys::cuTexObjectDestroy(texture).result()?;
        sys::cuSurfObjectDestroy(surface).result()?;
        sys::cuArrayDestroy(array).result()?;
    }
    Ok(())
}

fn globals_are_read_and_written(stream: &Arc<CudaStream>) -> Outcome {
    use state::globals;
    assert_eq!(globals::weights.read(stream)?, [1.0, 2.0, 3.0, 4.0]);
    globals::weights.write(stream, &[5.0, 6.0, 7.0, 8.0])?;
    globals::limits::range.write(stream, &state::Interval::new(0.0, 15.0))?;
    globals::managed.write(stream, &1)?;
    let mut x = stream.clone_htod(&[2f32; 4])?;
    // SAFETY: `x` has an element for each of the 4 threads.
    unsafe { state::weigh(stream, Launch::new(1, 4), &mut x)? };
    assert_eq!(stream.clone_dtoh(&x)?, [10.0, 12.0, 14.0, 15.0]);
    assert_eq!(globals::calls.read(stream)?, 1);
    assert_eq!(globals::managed.read(stream)?, 11);
    assert_eq!(globals::large.read_boxed(stream)?.last(), Some(&9));
    // Its address is an argument for a kernel of another module.
    let calls = globals::calls.address(stream.context())?;
    // SAFETY: the variable is one `int`.
    unsafe { basic::scale_i32(stream, one_thread(), calls.cast(), 21, 1)? };
    assert_eq!(globals::calls.read(stream)?, 21);
    Ok(())
}

fn random_signatures_echo_every_field(stream: &Arc<CudaStream>) -> Outcome {
    random::kernels(|index, launch, expected| {
        let mut out = stream.clone_htod(&vec![i64::MIN; expected.len()]).unwrap();
        launch(stream, one_thread(), &mut out).unwrap();
        assert_eq!(stream.clone_dtoh(&out).unwrap(), expected, "k{index}");
    });
    Ok(())
}

fn tables_agree_with_the_driver(stream: &Arc<CudaStream>) -> Outcome {
    use sys::CUfunction_attribute as Attribute;
    let (major, minor) = stream.context().compute_capability()?;
    let modules = [
        &random::echo::MODULE,
        &values::MODULE,
        &kernels::launches::MODULE,
        &gpu_build_tests::ready::from_fatbin::MODULE,
    ];
    let own_target = format!("sm_{major}{minor}");
    let mut compared = 0;
    for kernel in modules.iter().flat_map(|module| module.kernels()) {
        let mut rows = kernel.resources().iter();
        let Some(row) = rows.find(|row| row.target.to_string() == own_target) else { continue };
        let function = kernel.function(stream.context())?;
        for (index, parameter) in kernel.parameters().iter().enumerate() {
            let mut offset = 0;
            let mut size = 0;
            // SAFETY: the function is loaded, and both pointers are valid.
            unsafe { sys::cuFuncGetParamInfo(function, index, &mut offset, &mut size) }.result()?;
            assert_eq!(offset, row.parameter_offsets[index] as usize, "{kernel:?} {parameter}");
            assert_eq!(size, parameter.size(), "{kernel:?} {parameter}");
        }
        let figures = [
            Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS,
            Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        ];
        let from_driver = figures.map(|attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and the pointer is valid.
            let status = unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function) };
            status.result().is_ok().then_some(value as u32)
        });
        assert_eq!(from_driver, [row.registers, row.shared_memory, row.local_memory], "{kernel:?}");
        compared += 1;
    }
    assert!(compared > 10, "this GPU has no machine code of its own in the portable set");
    Ok(())
}
