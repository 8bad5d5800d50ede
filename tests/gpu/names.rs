//! Each name reaches its own kernel, at compile time and at run time.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::names::scopes;
use gpu_build_tests::kernels::{basic, plus_one, plus_two};
use gpu_runtime::cudarc::driver::{CudaStream, DeviceRepr};
use gpu_runtime::{Arg, Launch};

use crate::one_thread;

gpu_tests!(
    namespaces_linkage_and_keywords,
    templates_overloads_and_defines,
    generic_code_launches_by_name
);

fn namespaces_linkage_and_keywords(stream: &Arc<CudaStream>) -> Outcome {
    let mut x = stream.alloc_zeros::<i32>(8)?;
    let one = one_thread();
    let wide = stream.clone_htod(&[scopes::linkage_Wide { lanes: [5.0; 8] }])?;
    assert_eq!(align_of::<scopes::linkage_Wide>(), 32);
    // SAFETY: each kernel writes the first element of the slice that it is given.
    unsafe {
        scopes::left::pick(stream, one, &mut x)?;
        scopes::right::inner::pick(stream, one, &mut x.slice_mut(1..))?;
        scopes::anonymous(stream, one, &mut x.slice_mut(2..))?;
        scopes::internal(stream, one, &mut x.slice_mut(3..))?;
        scopes::flat(stream, one, &wide, &mut x.slice_mut(4..))?;
        scopes::r#match(stream, one, &mut x.slice_mut(5..), 2, 3)?;
        scopes::r#gen(stream, one, &mut x.slice_mut(6..))?;
        scopes::fatbin_(stream, one, &mut x.slice_mut(7..))?;
    }
    assert_eq!(stream.clone_dtoh(&x)?, [1, 2, 3, 4, 5, 6, 7, 8]);
    Ok(())
}

fn templates_overloads_and_defines(stream: &Arc<CudaStream>) -> Outcome {
    let mut x = stream.alloc_zeros::<f32>(3)?;
    let mut int = stream.alloc_zeros::<i32>(1)?;
    let mut double = stream.alloc_zeros::<f64>(1)?;
    let batch = plus_one::Batch_float_3::new([10.0, 20.0, 30.0]);
    let pair = plus_two::Batch_double_2::new([0.25, 0.5]);
    // SAFETY: each kernel writes the first element of the slice that it is given.
    unsafe {
        plus_one::total_3(stream, one_thread(), batch, &mut x)?;
        plus_two::total_3(stream, one_thread(), batch, &mut x.slice_mut(1..))?;
        plus_one::store_int(stream, one_thread(), &mut int, 41)?;
        let overload = plus_one::MODULE.kernel("store(float*, float)")?;
        let mut third = x.slice_mut(2..);
        overload.launch(stream, one_thread(), [Arg::output(&mut third), Arg::value(&0.5f32)])?;
        let instance = plus_two::MODULE.kernel("total<double,2>")?;
        instance.launch(stream, one_thread(), [Arg::value(&pair), Arg::output(&mut double)])?;
    }
    assert_eq!(stream.clone_dtoh(&x)?, [61.0, 62.0, 1.5]);
    assert_eq!(stream.clone_dtoh(&int)?, [42]);
    assert_eq!(stream.clone_dtoh(&double)?, [2.75]);
    Ok(())
}

fn generic_code_launches_by_name(stream: &Arc<CudaStream>) -> Outcome {
    fn scaled<T: DeviceRepr + 'static>(
        stream: &Arc<CudaStream>,
        values: &[T],
        a: T,
    ) -> Result<Vec<T>, gpu_runtime::Error> {
        let mut x = stream.clone_htod(values)?;
        let n = values.len();
        let kernel = basic::MODULE.kernel(&format!("scale_{}", std::any::type_name::<T>()))?;
        let args = [Arg::output(&mut x), Arg::value(&a), Arg::value(&n)];
        // SAFETY: `x` has `n` elements.
        unsafe { kernel.launch(stream, Launch::for_len(n), args)? };
        Ok(stream.clone_dtoh(&x)?)
    }
    assert_eq!(scaled(stream, &[1.5f32, 2.0], 2.0)?, [3.0, 4.0]);
    assert_eq!(scaled(stream, &[1e300], 0.5)?, [5e299]);
    assert_eq!(scaled(stream, &[-3], 7)?, [-21]);

    let mut floats = stream.alloc_zeros::<f32>(1)?;
    let mut ints = stream.alloc_zeros::<i32>(1)?;
    let refusal = |args: Vec<Arg>| {
        // SAFETY: the launch is refused, so nothing runs.
        let refused = unsafe { basic::scale_f32::KERNEL.launch(stream, one_thread(), args) };
        refused.unwrap_err().to_string()
    };
    let a = || Arg::value(&1f32);
    let n = || Arg::value(&1usize);
    let prefix = "cannot launch `scale_f32`:";
    assert_eq!(
        refusal(vec![Arg::output(&mut ints), a(), n()]),
        format!("{prefix} `float* x` takes an output of f32, but was given an output of i32")
    );
    assert_eq!(
        refusal(vec![Arg::input(&floats), a(), n()]),
        format!("{prefix} `float* x` takes an output of f32, but was given an input of f32")
    );
    assert_eq!(
        refusal(vec![Arg::output(&mut floats), a(), Arg::value(&1u32)]),
        format!(
            "{prefix} `size_t n` takes a value of type usize, but was given a value of type u32"
        )
    );
    assert_eq!(
        refusal(vec![Arg::output(&mut floats), a()]),
        format!("{prefix} it takes 3 arguments (float* x, float a, size_t n), but was given 2")
    );
    assert!(
        refusal(vec![Arg::output(&mut floats), a(), n(), n(), n()]).ends_with("but was given 5")
    );
    Ok(())
}
