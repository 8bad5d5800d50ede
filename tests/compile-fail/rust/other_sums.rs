// A tile takes only the sums of its own warpgroups.
include!("../prelude.rs");
use gpu_device::*;

fn case(tile: &mut Tile<f32, 128, 64, Warpgroups<2>>, sums: Sums<128, 64, Warpgroups<1, 2>>) {
    tile.store(sums);
}
