//! The package stage: a module's objects become the images that are embedded.

mod archive;
mod fatbin;

use serde::{Deserialize, Serialize};

pub(crate) use archive::archive;

use crate::cache::Blob;
use crate::compile::Compiled;
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::plan::{Language, ModulePlan};
use crate::session::Session;
use crate::settings::Format;
use crate::target::Target;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Package {
    pub objects: Vec<Object>,
    pub images: Vec<Image>,
    /// Each custom target's name and object.
    pub custom: Vec<(String, Blob)>,
}

/// A module's code for one target, in one format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub target: Target,
    pub format: Format,
    pub options: String,
}

/// As in a target list: `sm_90` for machine code, `compute_90` for PTX.
impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.format, self.target.nvidia()) {
            (Format::Ptx, Some(arch)) => write!(f, "compute_{arch}"),
            (Format::Bitcode, _) => write!(f, "{} bitcode", self.target),
            _ => self.target.fmt(f),
        }
    }
}

/// A file to embed.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Image {
    pub format: Format,
    /// `None` for a fatbin.
    pub target: Option<Target>,
    pub bytes: Blob,
    /// Indices in `Package::objects`.
    pub objects: Vec<usize>,
}

impl Package {
    /// What the runtime may give to the driver: the fatbin if there is one, or else cubins and PTX.
    pub fn loaded_images(&self) -> impl Iterator<Item = &Image> {
        let has_fatbin = self.images.iter().any(|image| image.format == Format::Fatbin);
        let loaded: &[_] =
            if has_fatbin { &[Format::Fatbin] } else { &[Format::Cubin, Format::Ptx] };
        self.images.iter().filter(|image| loaded.contains(&image.format))
    }

    pub fn blobs_mut(&mut self) -> impl Iterator<Item = &mut Blob> {
        let images = self.images.iter_mut().map(|image| &mut image.bytes);
        images.chain(self.custom.iter_mut().map(|(_, bytes)| bytes))
    }

    fn index_of(&mut self, object: &Object) -> usize {
        self.objects.iter().position(|known| known == object).unwrap_or_else(|| {
            self.objects.push(object.clone());
            self.objects.len() - 1
        })
    }
}

/// An object with its bytes.
struct Part<'a> {
    object: Object,
    bytes: &'a Blob,
    in_fatbin: bool,
    ptxas_options: &'a [String],
}

pub(crate) fn compiled(
    plan: &ModulePlan,
    compiled: &[Compiled],
    session: &Session,
) -> Result<Package> {
    let parts = compiled.iter().flat_map(|unit| {
        unit.objects().map(move |(format, bytes)| {
            let assembler = unit
                .cubin_options
                .iter()
                .filter(|option| format == Format::Cubin && !unit.options.contains(option));
            let options = unit
                .options
                .iter()
                .chain(assembler)
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(" ");
            let in_fatbin =
                format == Format::Cubin || (format == Format::Ptx && unit.code.has_ptx());
            Part {
                object: Object { target: unit.target.clone(), format, options },
                bytes,
                in_fatbin,
                ptxas_options: &unit.cubin_options,
            }
        })
    });
    assemble(plan, &parts.collect::<Vec<_>>(), session)
}

/// `objects` are those inside the module's source, which is a cubin or a fatbin.
pub(crate) fn ready_made(
    plan: &ModulePlan,
    objects: &[(Target, Format)],
    session: &Session,
) -> Result<Package> {
    let objects = objects.iter().map(|(target, format)| Object {
        target: target.clone(),
        format: *format,
        options: String::new(),
    });
    let bytes = &plan.source.content;
    let own = if plan.source.language == Language::Fatbin { Format::Fatbin } else { Format::Cubin };
    if let Some(format) = plan.formats.iter().find(|format| ![own, Format::Fatbin].contains(format))
    {
        let problem = format!(
            "a ready-made image cannot become {format:?}. Give its module `formats([Format::{own:?}])`"
        );
        return Err(Error::in_source(&plan.source.path, problem));
    }
    if own == Format::Cubin {
        return assemble(
            plan,
            &objects
                .map(|object| Part { object, bytes, in_fatbin: true, ptxas_options: &[] })
                .collect::<Vec<_>>(),
            session,
        );
    }
    let objects: Vec<_> = objects.collect();
    let image = Image {
        format: own,
        target: None,
        bytes: bytes.clone(),
        objects: (0..objects.len()).collect(),
    };
    Ok(Package { objects, images: vec![image], custom: Vec::new() })
}

fn assemble(plan: &ModulePlan, parts: &[Part], session: &Session) -> Result<Package> {
    let mut package = Package::default();
    let inside: Vec<_> = parts.iter().filter(|part| part.in_fatbin).collect();
    if plan.formats.contains(&Format::Fatbin) && !inside.is_empty() {
        let objects = inside.iter().map(|part| package.index_of(&part.object)).collect();
        package.images.push(Image {
            format: Format::Fatbin,
            target: None,
            bytes: fatbin::make(plan, &inside, session)?,
            objects,
        });
    }
    for Part { object, bytes, .. } in
        parts.iter().filter(|part| plan.formats.contains(&part.object.format))
    {
        let bytes = if object.format == Format::Ptx {
            ptx::terminated(bytes).into()
        } else {
            (*bytes).clone()
        };
        let objects = vec![package.index_of(object)];
        package.images.push(Image {
            format: object.format,
            target: Some(object.target.clone()),
            bytes,
            objects,
        });
    }
    Ok(package)
}
