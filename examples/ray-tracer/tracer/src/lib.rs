//! Traces a scene of spheres. The same function shades a pixel on the GPU and on the CPU.
#![forbid(unsafe_code)]

mod scene;

pub use glam::{Vec3, vec3};
use gpu_device::{Disjoint2, kernel};
pub use scene::{Material, Sphere, View};

/// Draws the spheres into an image of red, green and blue bytes.
#[kernel]
pub fn render(view: View, spheres: &[Sphere], mut image: Disjoint2<[u8; 3]>) {
    let size = (image.rows(), image.columns());
    for (place, pixel) in image.all_mine() {
        *pixel = shade(&view, spheres, place, size);
    }
}

/// The pixel at a row and a column, as the mean of four rays.
pub fn shade(
    view: &View,
    spheres: &[Sphere],
    (row, column): (usize, usize),
    (rows, columns): (usize, usize),
) -> [u8; 3] {
    let forward = (view.target - view.eye).normalize();
    let right = forward.cross(Vec3::Y).normalize();
    let up = right.cross(forward);
    let mut total = Vec3::ZERO;
    for (dx, dy) in [(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)] {
        let x = (column as f32 + dx - columns as f32 / 2.0) / rows as f32;
        let y = (rows as f32 / 2.0 - row as f32 - dy) / rows as f32;
        total += trace(view, spheres, (1.4 * forward + x * right + y * up).normalize());
    }
    (total / 4.0)
        .to_array()
        .map(|light| (255.0 * light.clamp(0.0, 1.0).powf(1.0 / 2.2)).round() as u8)
}

fn trace(view: &View, spheres: &[Sphere], mut direction: Vec3) -> Vec3 {
    let mut origin = view.eye;
    let mut tint = Vec3::ONE;
    for _ in 0..=view.bounces {
        let Some((sphere, distance)) = nearest(spheres, origin, direction) else {
            return tint * Vec3::ONE.lerp(vec3(0.2, 0.4, 0.9), direction.y.max(0.0).sqrt());
        };
        origin += distance * direction;
        let normal = (origin - sphere.center).normalize();
        let color = match sphere.material {
            Material::Matte(color) => color,
            Material::Checkered { light, dark, side } => {
                let square = (origin / side).floor();
                if (square.x + square.z) % 2.0 == 0.0 { light } else { dark }
            }
            Material::Mirror(color) => {
                tint *= color;
                direction = direction.reflect(normal);
                continue;
            }
        };
        let visible_sun = view.sun.filter(|sun| nearest(spheres, origin, *sun).is_none());
        return tint * color * (0.2 + visible_sun.map_or(0.0, |sun| sun.dot(normal).max(0.0)));
    }
    Vec3::ZERO
}

fn nearest(spheres: &[Sphere], origin: Vec3, direction: Vec3) -> Option<(&Sphere, f32)> {
    let hits =
        spheres.iter().filter_map(|sphere| Some((sphere, sphere.distance(origin, direction)?)));
    hits.min_by(|a, b| a.1.total_cmp(&b.1))
}
