// A ring cannot move while it lends a stage.
include!("../prelude.rs");
use gpu_device::*;

fn case(x: Tiled<f16, 64, 64>, ring: &mut Ring<Staged<f16, 64, 64>, 2>) {
    ring.pop(|_| ring.push(x.at(0, 0)));
}
