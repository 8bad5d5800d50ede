// The device may write any value to an enum, so its constants do not cover a `match`.
include!("../prelude.rs");

fn case(mode: kernels::Mode) {
    match mode {
        kernels::Mode::Off | kernels::Mode::On => {}
    }
}
