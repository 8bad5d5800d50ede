//! What is drawn. The host builds these very types, and none needs a `repr` or a trait of its own.

use glam::Vec3;

/// How a surface returns light.
#[derive(Clone, Copy)]
pub enum Material {
    /// Lit by the sun and the sky.
    Matte(Vec3),
    /// Matte, in squares of two colours.
    Checkered { light: Vec3, dark: Vec3, side: f32 },
    /// Reflects, with this tint.
    Mirror(Vec3),
}

/// The only shape.
#[derive(Clone, Copy)]
pub struct Sphere {
    pub center: Vec3,
    pub radius: f32,
    pub material: Material,
}

/// Where the picture is taken from, and where the light comes from.
#[derive(Clone, Copy)]
pub struct View {
    pub eye: Vec3,
    pub target: Vec3,
    /// The direction towards the sun, if there is one.
    pub sun: Option<Vec3>,
    /// How often a ray may be reflected.
    pub bounces: u8,
}

impl Sphere {
    /// How far along the ray it is first met. `direction` has length 1.
    pub(crate) fn distance(&self, origin: Vec3, direction: Vec3) -> Option<f32> {
        let to_center = self.center - origin;
        let along = to_center.dot(direction);
        let half_chord_squared =
            self.radius.powi(2) - (to_center - along * direction).length_squared();
        let distance = along - half_chord_squared.sqrt();
        // The square root of a miss is NaN, which fails this test too.
        (distance > 1e-3).then_some(distance)
    }
}
