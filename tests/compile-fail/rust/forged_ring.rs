// Only a launch makes a ring.
include!("../prelude.rs");
use gpu_device::*;

fn case() {
    let _ = Ring::<Staged<f16, 64, 64>, 2>::new;
}
