//! Renders the Mandelbrot set to the PNG file that is named, or to `mandelbrot.png`.

use gpu_runtime::Launch;
use gpu_runtime::types::{Double2, UChar4, UInt2};

mod kernels {
    gpu_runtime::include_kernels!();
}
use kernels::fractal::{self, View};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).unwrap_or("mandelbrot.png".into());
    let stream = gpu_runtime::context(0)?.default_stream();
    let width = 900;
    let height = 600;
    let view = View {
        pixels: UInt2::new(width, height),
        corner: Double2::new(-2.3, -1.1),
        step: 3.3 / 900.0,
        max_iterations: 256,
    };
    let palette = std::array::from_fn(|index| {
        let wave = |phase: f32| {
            (127.5 - 127.5 * (index as f32 * std::f32::consts::TAU / 64.0 + phase).cos()) as u8
        };
        UChar4::new(wave(0.0), wave(0.5), wave(1.0), 255)
    });

    fractal::globals::palette.write(&stream, &palette)?;
    let mut image = stream.alloc_zeros::<UChar4>((width * height) as usize)?;
    let launch = Launch::new((width.div_ceil(16), height.div_ceil(16)), (16, 16));
    // SAFETY: the image has the view's size.
    unsafe { fractal::render(&stream, launch, view, &mut image)? };
    let pixels = stream.clone_dtoh(&image)?;

    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let bytes: Vec<u8> = pixels.iter().copied().flat_map(<[u8; 4]>::from).collect();
    encoder.write_header()?.write_image_data(&bytes)?;

    let expected =
        (0..width * height).map(|index| on_cpu(&view, &palette, index % width, index / width));
    assert!(expected.eq(pixels));
    println!("{} matches the CPU", path.display());
    Ok(())
}

fn on_cpu(view: &View, palette: &[UChar4; 64], x: u32, y: u32) -> UChar4 {
    let c_real = view.corner.x + f64::from(x) * view.step;
    let c_imaginary = view.corner.y + f64::from(y) * view.step;
    let mut real = 0.0;
    let mut imaginary = 0.0;
    for count in 0..view.max_iterations as usize {
        if real * real + imaginary * imaginary > 4.0 {
            return palette[count % 64];
        }
        let next_real = real * real - imaginary * imaginary + c_real;
        imaginary = 2.0 * real * imaginary + c_imaginary;
        real = next_real;
    }
    // A point that never escapes is black.
    UChar4::new(0, 0, 0, 255)
}
