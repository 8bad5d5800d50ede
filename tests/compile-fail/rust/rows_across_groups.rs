// A row that two warpgroups share cannot be reduced.
include!("../prelude.rs");
use gpu_device::*;

fn case(sums: Sums<64, 128, Warpgroups<1, 2>>) {
    let _ = sums.reduce_rows(f32::max);
}
