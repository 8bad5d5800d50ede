//! Ordinary Rust becomes the instructions that a fast kernel needs.

use gpu_build_tests::harness::assert_has;

use super::code::entry;
use super::with;
use crate::project::Project;

const ORDINARY: &str = "#[derive(Clone, Copy)] #[repr(align(16))] pub struct Record([f32; 32]);
#[kernel]
fn records(x: &[Record], mut y: Disjoint<Record>) { if let Some((i, y)) = y.mine() { *y = x[i] } }
#[kernel]
fn slices(x: &[f32], mut y: Disjoint<f32, Chunks<8>>) { if let Some((i, y)) = y.mine() { y.copy_from_slice(&x[i..][..y.len()]) } }
#[kernel(block = 256, min_blocks = 3)]
fn arrays(x: &[[f32; 8]], mut y: Disjoint<[[f32; 8]; 8]>) {
    let mut sums = [[0.0; 8]; 8];
    for row in x {
        for (sums, factor) in sums.iter_mut().zip(row.map(f32::abs)) {
            for (j, other) in row.into_iter().enumerate() { sums[j] += factor * other }
        }
    }
    if let Some((_, y)) = y.mine() { *y = sums }
}
#[kernel]
fn asked(x: &[f32], mut y: Disjoint<f32>) {
    if let Some((_, y)) = y.mine() { for i in unrolled(1..=200) { *y = y.mul_add(x[i * i], x[i]) } }
}
#[kernel]
fn halves(a: &[Vector<bf16, 8>], b: &[Vector<f16, 8>], mut c: Disjoint<Vector<bf16, 8>>, mut d: Disjoint<Vector<f16, 8>>) {
    if let Some((i, c)) = c.mine() { *c = *c * a[i] }
    if let Some((i, d)) = d.mine() { *d = *d + b[i] }
}
#[kernel]
fn narrow(x: &[f32], mut y: Disjoint<bf16>) { if let Some((i, y)) = y.mine() { *y = bf16::from_f32(x[i]) } }
#[kernel(block = 64)]
fn once(x: &[f32], mut y: Disjoint<f32>, mut tile: Shared<f32, 64>) {
    publish(tile.write(x[thread::index()]));
    if let Some((_, y)) = y.mine() { *y = tile.get(63 - thread::index_in_block()) }
}
#[kernel(block = 64)]
fn after_returns(mut y: Disjoint<f32>, mut tile: Shared<f32, 64>) {
    let Some((_, y)) = y.mine() else { return };
    publish(tile.write(*y));
    *y = tile.get(63 - thread::index_in_block());
}
#[kernel(block = 64)]
fn read_first(mut y: Disjoint<f32>, mut tile: Shared<f32, 64>) {
    let first = tile.get(63 - thread::index_in_block());
    publish(tile.write(first + 1.0));
    if let Some((_, y)) = y.mine() { *y = tile.get(0) }
}";

const BY_DATA: &str = "#[kernel]
fn count(x: &[u8], mut y: Disjoint<[u32; 16]>) {
    let mut counts = [0; 16];
    x.iter().for_each(|x| counts[usize::from(x % 16)] += 1);
    if let Some((_, y)) = y.mine() { *y = counts }
}";

/// `code.rs` runs this, in its own project.
pub(super) fn check(project: &Project) {
    let built = project.kernels(ORDINARY).build(&with(&[]));
    assert_eq!(built.warnings(), "");
    let count = |kernel, part| entry(&built, kernel).matches(part).count();
    assert_eq!([count("records", "st.global.v"), count("records", "st.global")], [8, 8]);
    assert!(count("slices", "st.global.v") > 0 && count("slices", "8 [") == 0);
    assert_eq!([count("arrays", "local"), count("arrays", ".minnctapersm 3")], [0, 1]);
    assert_eq!(count("asked", "fma.rn.f32"), 200);
    assert_eq!(
        [count("halves", "bf16x2"), count("halves", ".f16x2"), count("narrow", "cvt.rn.bf16.f32")],
        [4, 4, 1]
    );
    for (kernel, barriers, stores) in
        [("once", 1, 1), ("after_returns", 2, 2), ("read_first", 3, 2)]
    {
        assert_eq!(
            [count(kernel, "barrier.sync"), count(kernel, "st.shared")],
            [barriers, stores],
            "{kernel}"
        );
    }

    let warnings = project.kernels(BY_DATA).build(&with(&[])).warnings();
    assert_has(
        warnings.replace('\\', "/"),
        &["k/src/lib.rs:4: an array of 64 bytes in the kernel `count` is in local memory"],
    );
    assert_eq!(
        project
            .kernels(&BY_DATA.replace("[kernel]", "[kernel(local_arrays)]"))
            .build(&with(&[]))
            .warnings(),
        ""
    );

    let circle = "pub struct Link(u32, &'static Link); static A: Link = Link(1, &B); static B: Link = Link(2, &A);
        #[kernel] fn walk(mut y: Disjoint<u32>) { y.all_mine().for_each(|(i, y)| *y = (0..i).fold(&A, |at, _| at.1).0) }
        #[kernel] fn fine() {}";
    assert_has(
        project.kernels(circle).error(&with(&[])),
        &["lib.rs:3: the kernel `walk`", "in a circle", "uses k::A"],
    );
    let odd = "#[kernel] fn k(_x: &[Vector<f32, 3>]) {}";
    assert_has(
        project.kernels(odd).error(&with(&[])),
        &["lib.rs:2: the kernel `k` has vectors in `_x` that are not 16 bytes"],
    );
    let uneven = "#[kernel] fn k(_y: Disjoint2<f32, Tiles<8, 8, Patches<3, 1>>>) {}";
    assert_has(
        project.kernels(uneven).error(&with(&[])),
        &["a tile is made of whole patches", "lib.rs:2"],
    );
}
