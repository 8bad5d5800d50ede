// A stage is lent only until its pop ends.
include!("../prelude.rs");
use gpu_device::*;

fn case(ring: &mut Ring<Staged<f16, 64, 64>, 2>) {
    let _kept = ring.pop(|stage| stage);
}
