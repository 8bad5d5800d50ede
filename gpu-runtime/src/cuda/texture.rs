//! Textures, which kernels read through a `cudaTextureObject_t`.

use std::fmt;

use cudarc::driver::CudaStream;
use half::f16;

use super::copy::address_when_written;
use super::driver::{ArrayDescription, TextureArray, TextureDescription};
use crate::buffer::Slice;
use crate::error::Error;
use crate::target::Vendor;
use crate::types::{self, TextureObject};

/// A copy of some texels, in the layout that the GPU samples fastest. Dropping it waits for the GPU's work.
///
/// ```no_run
/// # use gpu_runtime::*;
/// # let stream = context(0)?.default_stream();
/// let pixels = upload(&stream, &[0.0f32; 640 * 480])?;
/// let texture = Texture::new(&stream, &pixels, [640, 480], Sampling::new().linear(true))?;
/// let argument = texture.object();
/// # Ok::<(), Error>(())
/// ```
pub struct Texture(TextureArray);

/// How a [`Texture`] is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    is_linear: bool,
    has_unit_coordinates: bool,
    has_unit_values: bool,
    edge: Edge,
}

/// What a [`Texture`] gives outside its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edge {
    /// The nearest texel.
    #[default]
    Clamp = 1,
    /// Zero.
    Zero = 3,
    /// The texture again. It needs unit coordinates.
    Wrap = 0,
    /// The texture's mirror image. It needs unit coordinates.
    Mirror = 2,
}

impl Sampling {
    /// Reads the nearest texel as it is, at coordinates that count texels, and clamps at the edges.
    pub fn new() -> Self {
        Self::default()
    }

    /// Interpolates between texels. Integers need [`unit_values`](Self::unit_values) for that.
    #[must_use]
    pub const fn linear(self, is_linear: bool) -> Self {
        Self { is_linear, ..self }
    }

    /// Makes the coordinates run from 0 to 1.
    #[must_use]
    pub const fn unit_coordinates(self, has_unit_coordinates: bool) -> Self {
        Self { has_unit_coordinates, ..self }
    }

    /// Reads integers of 8 or 16 bits as floats from 0 to 1, or from -1 to 1 if they are signed.
    #[must_use]
    pub const fn unit_values(self, has_unit_values: bool) -> Self {
        Self { has_unit_values, ..self }
    }

    /// Sets what lies outside the texture, on every axis.
    #[must_use]
    pub const fn edge(self, edge: Edge) -> Self {
        Self { edge, ..self }
    }

    /// The driver would ignore some of these mistakes, and call the others an invalid value.
    fn describe<T: Texel>(self) -> Result<TextureDescription, &'static str> {
        const READ_AS_INTEGER: u32 = 1;
        const NORMALIZED_COORDINATES: u32 = 2;
        let is_integer = ![f16::FORMAT, f32::FORMAT].contains(&T::FORMAT);
        if self.has_unit_values && (!is_integer || size_of::<T>() == 4 * T::CHANNELS) {
            return Err("`unit_values` is for integers of 8 or 16 bits");
        }
        if self.is_linear && is_integer && !self.has_unit_values {
            return Err("integers can be interpolated only with `unit_values`");
        }
        if matches!(self.edge, Edge::Wrap | Edge::Mirror) && !self.has_unit_coordinates {
            return Err("`Edge::Wrap` and `Edge::Mirror` need `unit_coordinates`");
        }
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        Ok(TextureDescription {
            address_modes: [self.edge as u32; 3],
            filter_mode: self.is_linear.into(),
            flags: flag(is_integer && !self.has_unit_values, READ_AS_INTEGER)
                | flag(self.has_unit_coordinates, NORMALIZED_COORDINATES),
            ..TextureDescription::default()
        })
    }
}

impl Texture {
    /// Copies the texels of a buffer, row by row, and waits for the copy. `size` has the width, and then any height
    /// and depth.
    ///
    /// # Errors
    /// [`Error::InvalidLaunch`] if the size or the sampling does not fit the texels, [`Error::Capturing`], or the
    /// driver's, as for a size past the GPU's limit.
    pub fn new<T: Texel, B: Slice<T>, const AXES: usize>(
        stream: &CudaStream,
        texels: &B,
        size: [usize; AXES],
        sampling: Sampling,
    ) -> Result<Self, Error> {
        const { assert!(matches!(AXES, 1..=3), "a texture has one, two or three axes") };
        let refuse = |reason: String| Error::invalid_launch("Texture", reason);
        Error::unless_one_vendor("Texture", "the buffer", B::VENDOR, Vendor::Nvidia)?;
        let len = texels.len();
        if len == 0 || size.into_iter().try_fold(1, usize::checked_mul) != Some(len) {
            return Err(refuse(format!(
                "the buffer has {len} texels, which is none or not the size {size:?}"
            )));
        }
        let texture = sampling.describe::<T>().map_err(|reason| refuse(reason.to_owned()))?;
        let mut array = ArrayDescription {
            size: [0; 3],
            format: T::FORMAT,
            channels: T::CHANNELS as u32,
            flags: 0,
        };
        array.size[..AXES].copy_from_slice(&size);
        let source = (address_when_written("Texture", stream, texels)?, size[0] * size_of::<T>());
        // SAFETY: the buffer has exactly the array's texels, and getting its address made the context current.
        unsafe { TextureArray::new(stream, source, &array, &texture) }.map(Self)
    }

    /// The argument for a kernel. It is valid while the texture lives.
    pub fn object(&self) -> TextureObject {
        TextureObject(self.0.object)
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Texture").field(&self.0.object).finish()
    }
}

/// What a [`Texture`] can hold: `f32`, `f16` or an integer of up to 32 bits, alone, or two or four in an array or a
/// vector.
pub trait Texel: sealed::Sealed {}

mod sealed {
    pub trait Sealed: Copy {
        /// A value of `CUarray_format`.
        const FORMAT: u32;
        const CHANNELS: usize;
    }
}
use sealed::Sealed;

macro_rules! texels {
    ($($format:literal: $one:ty, $two:ty $(, $four:ty)?;)*) => {$(
        texels!($format, 1, $one);
        texels!($format, 2, [$one; 2]);
        texels!($format, 4, [$one; 4]);
        texels!($format, 2, $two);
        $(texels!($format, 4, $four);)?
    )*};
    ($format:literal, $channels:literal, $texel:ty) => {
        impl Texel for $texel {}
        impl Sealed for $texel {
            const FORMAT: u32 = $format;
            const CHANNELS: usize = $channels;
        }
    };
}

texels! {
    0x01: u8, types::UChar2, types::UChar4;
    0x02: u16, types::UShort2, types::UShort4;
    0x03: u32, types::UInt2, types::UInt4;
    0x08: i8, types::Char2, types::Char4;
    0x09: i16, types::Short2, types::Short4;
    0x0a: i32, types::Int2, types::Int4;
    0x10: f16, types::Half2;
    0x20: f32, types::Float2, types::Float4;
}
