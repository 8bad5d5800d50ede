// Only a launch makes a `Disjoint`.
include!("../prelude.rs");

#[kernel]
fn case(x: &[f32]) {
    let _ = unsafe { Disjoint::<f32>::new(x.as_ptr().cast_mut(), 1) };
}
