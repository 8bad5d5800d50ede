// Shared memory is written only by `publish`.
include!("../prelude.rs");

#[kernel]
fn case(mut tile: Shared<f32, 4>) {
    tile[0] = 1.0;
}
