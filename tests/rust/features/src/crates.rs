//! Crates with code for the host's SIMD instructions, with their default features.

use glam::{Mat4, Quat, Vec3A, Vec4};
use gpu_device::{Disjoint, kernel};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use sha2::{Digest, Sha256};

/// A hash, a random number, and some geometry.
pub fn results(seed: u64) -> ([u8; 32], u64, [f32; 4]) {
    let x = seed as f32 / 3.0 - 1.0;
    let turned = Quat::from_rotation_y(x) * Vec3A::new(1.0, x, 2.0).normalize().cross(Vec3A::Y);
    let moved =
        Mat4::from_rotation_z(0.5).inverse() * turned.extend(x).clamp(Vec4::splat(-0.5), Vec4::ONE);
    let chosen =
        Vec4::select(moved.cmplt(Vec4::ZERO), (moved * 7.3).floor(), moved + moved.max_element());
    (
        Sha256::digest(seed.to_le_bytes()).into(),
        ChaCha8Rng::seed_from_u64(seed).next_u64(),
        chosen.into(),
    )
}

#[kernel(local_arrays)]
pub fn of_others(mut out: Disjoint<([u8; 32], u64, [f32; 4])>) {
    out.all_mine().for_each(|(i, out)| *out = results(i as u64));
}
