//! The package stage: a module's objects become the images that are embedded.

use std::process::Command;

use serde::Serialize;

use crate::cache::{Blob, Entry, Key};
use crate::compile::{Compiled, diagnostics};
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::jobs::Cost;
use crate::plan::{DebugInfo, Language, ModulePlan};
use crate::process;
use crate::report::Stage;
use crate::session::Session;
use crate::settings::Format;
use crate::target::Target;
use crate::toolkit::Release;

#[derive(Debug, Default)]
pub(crate) struct Package {
    pub objects: Vec<Object>,
    pub images: Vec<Image>,
}

/// A module's code for one target, in one format.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Object {
    pub target: Target,
    pub format: Format,
    pub options: String,
}

/// A file to embed.
#[derive(Debug)]
pub(crate) struct Image {
    pub format: Format,
    /// `None` for a fatbin.
    pub target: Option<Target>,
    pub bytes: Blob,
    /// Indices in `Package::objects`.
    pub objects: Vec<usize>,
}

impl Package {
    /// What the runtime may give to the driver: the fatbin if there is one, or else the rest.
    pub fn loaded_images(&self) -> impl Iterator<Item = &Image> {
        let has_fatbin = self.images.iter().any(|image| image.format == Format::Fatbin);
        self.images.iter().filter(move |image| !has_fatbin || image.format == Format::Fatbin)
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
}

pub(crate) fn compiled(
    plan: &ModulePlan,
    compiled: &[Compiled],
    session: &Session,
) -> Result<Package> {
    let mut parts = Vec::new();
    for unit in compiled {
        let object = |format, options: &[String]| Object {
            target: unit.target.clone(),
            format,
            options: options.join(" "),
        };
        parts.extend(unit.cubin.iter().map(|bytes| Part {
            object: object(Format::Cubin, &unit.cubin_options),
            bytes,
            in_fatbin: true,
        }));
        if unit.owns_ptx {
            parts.push(Part {
                object: object(Format::Ptx, &unit.ptx_options),
                bytes: &unit.ptx,
                in_fatbin: unit.code.has_ptx(),
            });
        }
    }
    assemble(plan, &parts, session)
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
        return Err(Error::in_source(
            &plan.source.path,
            format!(
                "a ready-made image cannot become {format:?}. Give its module `formats([Format::{own:?}])`"
            ),
        ));
    }
    if own == Format::Cubin {
        return assemble(
            plan,
            &objects.map(|object| Part { object, bytes, in_fatbin: true }).collect::<Vec<_>>(),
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
    Ok(Package { objects, images: vec![image] })
}

fn assemble(plan: &ModulePlan, parts: &[Part], session: &Session) -> Result<Package> {
    let mut package = Package::default();
    let inside: Vec<_> = parts.iter().filter(|part| part.in_fatbin).collect();
    if plan.formats.contains(&Format::Fatbin) && !inside.is_empty() {
        let objects = inside.iter().map(|part| package.index_of(&part.object)).collect();
        package.images.push(Image {
            format: Format::Fatbin,
            target: None,
            bytes: fatbin(plan, &inside, session)?,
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

fn fatbin(plan: &ModulePlan, parts: &[&Part], session: &Session) -> Result<Blob> {
    let (toolkit, options) = (session.toolkit()?, &plan.options);
    let mut args = vec!["--64".to_owned()];
    if !options.fatbinary.iter().any(|option| option.contains("compress"))
        || options.fatbinary.iter().any(|option| option.contains("compress-mode"))
    {
        args.push("--compress-all".into());
    }
    // The default mode changes between releases; this one needs no driver newer than 12.4's.
    if toolkit.release >= (Release { major: 12, minor: 8 })
        && !options.fatbinary.iter().any(|option| option.contains("compress-mode"))
    {
        args.push("--compress-mode=size".into());
    }
    args.extend((options.debug == DebugInfo::Full).then(|| "--debug".into()));
    // The driver compiles the PTX with these.
    let for_driver = options
        .ptxas
        .iter()
        .filter(|option| option.contains("maxrregcount=") || option.contains("fmad="));
    let for_driver: Vec<_> = for_driver
        .map(String::as_str)
        .chain((options.debug == DebugInfo::Lines).then_some("--generate-line-info"))
        .collect();
    args.extend((!for_driver.is_empty()).then(|| format!("--cmdline={}", for_driver.join(" "))));
    args.extend(options.fatbinary.iter().cloned());
    let name = |index: usize| format!("{index}.in");
    for (index, Part { object, .. }) in parts.iter().enumerate() {
        let kind = if object.format == Format::Ptx { "ptx" } else { "elf" };
        args.extend(
            object
                .target
                .nvidia()
                .map(|arch| format!("--image3=kind={kind},sm={arch},file={}", name(index))),
        );
    }
    let digests: Vec<_> = parts.iter().map(|part| part.bytes.digest).collect();
    let entry =
        session.cache.pure(Key::new("fatbin").with(&(toolkit.identity, &args, digests)), || {
            let cost = Cost(parts.iter().map(|part| part.bytes.len() as u64).sum::<u64>() / 8);
            session.job(plan.label(None), Stage::Package, cost, |scratch| {
                for (index, part) in parts.iter().enumerate() {
                    scratch.write(&name(index), &**part.bytes)?;
                }
                let mut command = Command::new(&toolkit.fatbinary);
                let finished = process::run(
                    command.current_dir(scratch.path()).arg("--create=out.fatbin").args(&args),
                )?;
                if !finished.status.success() {
                    return Err(diagnostics::failure(
                        plan,
                        None,
                        "fatbinary",
                        &finished,
                        finished.stderr.clone(),
                        None,
                    ));
                }
                Ok(Entry::new((), scratch.read("out.fatbin")?))
            })
        })?;
    Ok(entry.blob)
}
