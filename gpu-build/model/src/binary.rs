//! A finished module: all that code generation needs, whether it was compiled or read from a bundle.

use std::collections::BTreeSet;
use std::fmt;

use crate::digest::Blob;
use crate::interface::Interface;
use crate::target::{Release, Target};
use crate::{codec, encode};

#[derive(Default)]
pub struct Binary {
    /// The folders and stem, or the parts of the given name, as written.
    pub path: Vec<String>,
    /// Its first source, as documentation names it.
    pub source: String,
    pub formats: BTreeSet<Format>,
    pub section: Option<String>,
    /// What the module demands of a GPU, as text for messages.
    pub requirement: Option<String>,
    /// The CUDA that compiled it.
    pub toolkit: Option<Release>,
    pub interface: Interface,
    pub package: Package,
    /// The crate that it is made of, if the host's copy must have the same features. No bundle stores it.
    pub rust_crate: Option<CrateFeatures>,
}

pub struct CrateFeatures {
    pub package: String,
    pub crate_name: String,
    pub version: String,
    /// Sorted, and without `default`.
    pub features: Vec<String>,
}

encode!(struct Binary {
    path, source, formats, section, requirement, toolkit, interface, package, rust_crate,
});
encode!(struct CrateFeatures { package, crate_name, version, features });

impl Binary {
    pub fn name(&self) -> String {
        self.path.join("::")
    }
}

/// The form of an object or an image. Accessors are generated in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Fatbin,
    Cubin,
    Ptx,
    Bitcode,
    Hsaco,
    OptixIr,
}

codec!(
    enum Format {
        Fatbin,
        Cubin,
        Ptx,
        Bitcode,
        Hsaco,
        OptixIr,
    }
);

impl Format {
    /// The name of its accessor, and the extension of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fatbin => "fatbin",
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::Bitcode => "bitcode",
            Self::Hsaco => "hsaco",
            Self::OptixIr => "optix_ir",
        }
    }
}

/// What a module embeds.
#[derive(Default)]
pub struct Package {
    pub objects: Vec<Object>,
    pub images: Vec<Image>,
    /// Each custom target's name and object.
    pub custom: Vec<(String, Blob)>,
}

encode!(struct Package { objects, images, custom });

impl Package {
    /// What the runtime may give to the driver: the fatbin if there is one, or else cubins and PTX, and AMD's code objects.
    pub fn loaded_images(&self) -> impl Iterator<Item = &Image> {
        let has_fatbin = self.images.iter().any(|image| image.format == Format::Fatbin);
        let loaded: &[_] =
            if has_fatbin { &[Format::Fatbin] } else { &[Format::Cubin, Format::Ptx] };
        self.images
            .iter()
            .filter(|image| image.format == Format::Hsaco || loaded.contains(&image.format))
    }

    pub fn embedded_bytes(&self) -> usize {
        let images = self.images.iter().map(|image| image.bytes.len());
        let custom = self.custom.iter().map(|(_, bytes)| bytes.len());
        images.chain(custom).sum()
    }
}

/// A module's code for one target, in one format.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub target: Target,
    pub format: Format,
    /// What it was compiled with, for the record.
    pub options: String,
}

encode!(struct Object { target, format, options });

/// As in a target list: `sm_90` for machine code, and `compute_90` for PTX.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.format, self.target.nvidia()) {
            (Format::Ptx, Some(arch)) => write!(f, "compute_{arch}"),
            (Format::Bitcode, _) => write!(f, "{} bitcode", self.target),
            (Format::OptixIr, _) => write!(f, "{} OptiX-IR", self.target),
            _ => self.target.fmt(f),
        }
    }
}

/// A file to embed.
pub struct Image {
    pub format: Format,
    /// `None` for a fatbin, which holds several.
    pub target: Option<Target>,
    pub bytes: Blob,
    /// The objects that it holds, as indices in [`Package::objects`].
    pub objects: Vec<usize>,
}

encode!(struct Image { format, target, bytes, objects });
