// A stage takes only tiles of its own type and size.
include!("../prelude.rs");
use gpu_device::*;

fn case(x: Tiled<f16, 128, 64>, ring: &mut Ring<Staged<f16, 64, 64>, 2>) {
    ring.push(x.at(0, 0));
}
