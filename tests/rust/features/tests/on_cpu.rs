//! The kernels as `cargo test` runs them, with no GPU.

use feature_kernels::faults::{self, Fault};
use feature_kernels::{Negate, atomics, buffers, generic, numbers, together};
use gpu_device::cpu::{Launch, launch};
use gpu_device::{kernel, thread, warp};

#[test]
fn each_element_has_one_owner_in_any_launch() {
    let all = Vec::from_iter(1..=37 * 29);
    for shape in [Launch::new(1, 1), Launch::new((3, 2, 2), (5, 3, 2))] {
        let [mut each, mut matrix] = [(); 2].map(|()| vec![0; all.len()]);
        launch!(shape, buffers::all(&mut each));
        launch!(shape, buffers::all_of_matrix((&mut matrix, 29)));
        assert_eq!([each, matrix], [all.clone(), all.clone()]);
    }
    let mut places = [[9; 3]; 3];
    launch!(Launch::new((2, 2), 4), buffers::blocks(&mut places));
    assert_eq!(places, [[0, 0, 0], [1, 0, 0], [0, 1, 0]]);
}

#[test]
fn chunks_and_raw_pointers() {
    let x = Vec::from_iter((0..11).map(|i| i as f32));
    let mut y = [0.0; 10];
    launch!(Launch::new(1, 4), buffers::double(&x[1..], &mut y));
    assert_eq!(y, std::array::from_fn(|i| 2.0 * x[i + 1]));

    let mut to = [0; 3];
    // SAFETY: both have an element for each thread.
    unsafe { launch!(Launch::new(1, 3), buffers::reverse(&[1, 2, 3], &mut to)) };
    assert_eq!(to, [3, 2, 1]);
}

#[test]
fn shared_memory_and_barriers() {
    let mut values = Vec::from_iter(0..8);
    launch!(Launch::new(2, 4).shared_memory(32), together::reverse(&mut values, _));
    assert_eq!(values, [3, 2, 1, 0, 7, 6, 5, 4]);

    let mut squares = [0; 120];
    launch!(Launch::new(2, 7), together::squares(&mut squares, _));
    assert_eq!(squares, std::array::from_fn(|i| (i % 100) * (i % 100)));

    let mut ones = [1; 100];
    launch!(Launch::new(2, 64), together::scan(&mut ones, _));
    assert_eq!(ones, std::array::from_fn(|i| i as u32 % 64 + 1));
}

#[test]
fn shuffles_and_votes() {
    let mut out = [together::Lanes::default(); 64];
    launch!(Launch::new(1, (8, 8)), together::lanes(&mut out));
    assert_eq!(out, std::array::from_fn(together::Lanes::of_thread));

    let mut out = [[0; 3]; 4];
    for threads in [4, 32, 64] {
        launch!(Launch::new(1, threads), together::after_returns(&[-4, -3, -2, -1], &mut out));
        assert_eq!(out, together::AFTER_RETURNS);
    }
}

#[test]
fn atomics() {
    let mut words = [0, 0, 0, 0, 0, 0, -1, 0];
    let mut floats = [0.0];
    let mut standard = [0];
    launch!(Launch::new(4, 25), atomics::operations(&mut words, &mut floats, &mut standard));
    assert_eq!((words, floats, standard), (atomics::expected(100), [50.0], [100 << 33]));

    let mut done_and_total = [0; 2];
    launch!(Launch::new(5, 9), atomics::last_block(&mut [0; 5], &mut done_and_total, _));
    assert_eq!(done_and_total, [5, (0..45).sum()]);
}

#[test]
fn generic_kernels_and_the_way_without_ptx() {
    let mut y = [0; 4];
    launch!(Launch::new(2, 2), generic::shift::<i32, 2, true>(&[1, 2, 3, 4], &mut y, 10, _));
    launch!(Launch::new(1, 1), generic::map::<Negate, 1>(&mut y));
    assert_eq!(y, [13, 12, 15, 14]);

    let mut values = [[0x8000_0003, 0, 0]];
    launch!(Launch::for_len(1), numbers::by_ptx(&mut values));
    assert_eq!(values, [[0xc000_0001, 6, 1]]);
}

#[test]
#[should_panic = "thread 40 is over 2.0"]
fn a_thread_s_panic_is_the_launch_s() {
    launch!(Launch::new(1, 64), faults::provoke(Fault::Formatted(2.0), &mut [0; 64]));
}

#[test]
#[should_panic = "another thread of the block is at `barrier`"]
fn a_barrier_does_not_stand_for_publish() {
    launch!(Launch::new(1, 64), faults::diverge(_));
}

#[test]
#[should_panic = "the kernel is for blocks of"]
fn a_fixed_block_is_required() {
    launch!(Launch::new(1, 32), together::scan(&mut [0; 64], _));
}

#[test]
#[should_panic = "wait"]
fn lanes_that_would_hang_a_gpu_panic() {
    #[kernel]
    fn apart() {
        if thread::index() == 0 { gpu_device::barrier() } else { _ = warp::ballot(true) }
    }
    launch!(Launch::new(1, 2), apart());
}
