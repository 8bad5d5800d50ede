// The factors have the same number of terms.
include!("../prelude.rs");
use gpu_device::*;

fn case(a: &Staged<f16, 64, 128>, b: &Staged<f16, 64, 64>, sums: &mut Sums<64, 64, Warpgroups<1>>) {
    sums.add_product(a, b);
}
