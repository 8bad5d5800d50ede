//! Renders a scene on the GPU, compares it with the CPU's, and writes `spheres.png`.

use std::fs::File;
use std::io::BufWriter;

use gpu_runtime::{Error, Launch, download, upload};
use tracer::{Material, Sphere, Vec3, View, vec3};

mod kernels {
    gpu_runtime::include_kernels!();
}

const WIDTH: usize = 640;
const HEIGHT: usize = 400;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = match gpu_runtime::context(0) {
        Ok(context) => context.default_stream(),
        Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. })) => {
            println!("Not run: {error}");
            return Ok(());
        }
        Err(error) => return Err(error.into()),
    };
    let sun = Some(vec3(1.0, 1.5, 0.8).normalize());
    let view = View { eye: vec3(0.0, 2.4, 7.5), target: vec3(0.0, 0.7, 0.0), sun, bounces: 5 };
    let spheres = spheres();

    let mut image = upload(&stream, &vec![[0; 3]; WIDTH * HEIGHT])?;
    let launch = Launch::new((40, 25), (16, 16));
    kernels::rays::render(&stream, launch, view, &upload(&stream, &spheres)?, (&mut image, WIDTH))?;
    let pixels = download(&stream, &image)?;

    // A GPU fuses products with sums, so a ray that grazes an edge may fall on its other side.
    let differs = |(at, pixel): &(usize, &[u8; 3])| {
        let expected = tracer::shade(&view, &spheres, (at / WIDTH, at % WIDTH), (HEIGHT, WIDTH));
        pixel.iter().zip(expected).any(|(found, expected)| found.abs_diff(expected) > 1)
    };
    let different = pixels.iter().enumerate().filter(differs).count();
    assert!(different < pixels.len() / 1000, "{different} pixels differ");

    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create("spheres.png")?),
        WIDTH as u32,
        HEIGHT as u32,
    );
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;
    println!(
        "spheres.png matches the CPU, but for {different} of {} pixels at edges",
        pixels.len()
    );
    Ok(())
}

fn spheres() -> Vec<Sphere> {
    let floor = Material::Checkered { light: Vec3::splat(0.8), dark: Vec3::splat(0.15), side: 1.0 };
    let mut spheres = vec![
        Sphere { center: vec3(0.0, -60.0, 0.0), radius: 60.0, material: floor },
        Sphere {
            center: vec3(0.0, 1.2, 0.0),
            radius: 1.2,
            material: Material::Mirror(Vec3::splat(0.9)),
        },
    ];
    for step in 0..9 {
        let (sin, cos) = (step as f32 * std::f32::consts::TAU / 9.0).sin_cos();
        let color = vec3(0.5 + 0.45 * cos, 0.5 + 0.45 * sin, 0.5 - 0.45 * cos);
        let material = if step % 3 == 1 { Material::Mirror(color) } else { Material::Matte(color) };
        spheres.push(Sphere { center: vec3(2.8 * cos, 0.43, 2.8 * sin), radius: 0.5, material });
    }
    spheres
}
