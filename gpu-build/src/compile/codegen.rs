//! IR becomes PTX, by LLVM or libNVVM, or an AMD code object, by LLVM and lld.

use std::process::Command;

use super::lower::Lowered;
use super::{Compiled, diagnostics, from_ptx, libnvvm};
use crate::cache::{Blob, Entry, Key};
use crate::error::Result;
use crate::formats::ptx;
use crate::llvm::{self, Generated, Input, Request};
use crate::plan::{Code, DebugInfo, ModulePlan};
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Target, Vendor};
use crate::toolkit::{Release, programs};
use crate::{files, process};

/// Each CUDA release from which ptxas reads a newer PTX version, up to the newest that LLVM 22 writes.
const PTX_VERSIONS: [((u32, u32), u32); 5] =
    [((12, 4), 84), ((12, 5), 85), ((12, 8), 87), ((12, 9), 88), ((13, 0), 90)];

pub(super) fn generate(
    plan: &ModulePlan,
    lowered: &Lowered,
    code: Code,
    session: &Session,
) -> Result<Compiled> {
    let request = request(plan, lowered, session)?;
    let target = &request.program.target;
    let generated = match target.nvidia().filter(|_| plan.ir.libnvvm.is_some()) {
        Some(arch) => libnvvm::generate(plan, &request, arch, session)?,
        None => with_llvm(plan, &request, session)?,
    };
    let mut compiled = match target.nvidia() {
        Some(arch) => {
            // For a processor that it does not know, LLVM only prints a note and picks another.
            if ptx::header(&generated.code).is_ok_and(|header| header.target != arch) {
                return Err(plan.failure(
                    Some(target),
                    format!("LLVM 22 does not know {target}"),
                    Some("leave it out of the module's `archs`".into()),
                ));
            }
            from_ptx(plan, arch, code, generated.code.into(), session)?
        }
        None => Compiled {
            hsaco: Some(link(plan, target, generated.code.into(), session)?),
            ..Compiled::new(target.clone(), code)
        },
    };
    compiled.bitcode = Some(generated.bitcode.into());
    compiled.intermediates = generated.intermediates;
    compiled.options = [format!("-O{}", request.level), request.features]
        .into_iter()
        .filter(|option| !option.is_empty())
        .collect();
    compiled.options.extend(
        [(request.fast, "fast"), (request.ftz, "ftz")]
            .into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, name)| name.into()),
    );
    let own = generated
        .warnings
        .iter()
        .map(|warning| format!("{}: {warning}", plan.source.path.display()));
    compiled.warnings.extend(lowered.warnings.iter().cloned().chain(own));
    Ok(compiled)
}

fn request(plan: &ModulePlan, lowered: &Lowered, session: &Session) -> Result<Request> {
    let (options, ir, target) = (&plan.options, &plan.ir, &lowered.program.target);
    let mut features = ir.features_for(target.vendor());
    let vendor_s = match target.vendor() {
        Vendor::Nvidia => {
            let toolkit = session.toolkit()?;
            let readable = PTX_VERSIONS.iter().rfind(|((major, minor), _)| {
                toolkit.release >= Release { major: *major, minor: *minor }
            });
            if !features.iter().any(|feature| feature.starts_with("+ptx")) {
                features.extend(readable.map(|(_, version)| format!("+ptx{version}")));
            }
            Ok(vec![toolkit.libdevice()?])
        }
        Vendor::Amd => {
            features.push(
                if ir.rocdl.is_wave64(&target.to_string()) {
                    "+wavefrontsize64"
                } else {
                    "+wavefrontsize32"
                }
                .into(),
            );
            programs::device_libraries(&session.env, ir.rocm.as_deref())
        }
    };
    let mut libraries = ir.libraries.clone();
    match vendor_s {
        Ok(paths) => {
            for path in paths {
                session.env.watch_file(&path);
                libraries.push(Input {
                    name: path.file_name().unwrap_or_default().to_string_lossy().into(),
                    bytes: files::read(&path)?.into(),
                });
            }
        }
        // IR that calls none of their functions does without them. Bitcode keeps names as text.
        Err(missing) => {
            let inputs = lowered.program.modules.iter().chain(&libraries);
            if inputs
                .flat_map(|input| input.bytes.windows(7))
                .any(|name| name == b"__ocml_" || name == b"__ockl_")
            {
                return Err(missing);
            }
        }
    }
    Ok(Request {
        program: lowered.program.clone(),
        libraries,
        features: features.join(","),
        level: options.opt_level.unwrap_or(if options.debug == DebugInfo::Full { 0 } else { 3 }),
        fast: options.fast_math,
        ftz: options.ftz.unwrap_or(options.fast_math),
        rocdl: ir.rocdl.clone(),
        debug: options.debug,
        keep_intermediates: plan.keep_intermediates,
    })
}

fn with_llvm(plan: &ModulePlan, request: &Request, session: &Session) -> Result<Generated> {
    let (llvm, target) = (llvm::get()?, Some(&request.program.target));
    // The files are stored one after another, and their names and lengths as facts.
    let entry = session.cache.pure(
        Key::new("llvm").with_own_code().with(&(llvm::IDENTITY, request)),
        || {
            // Should LLVM crash, Cargo shows this.
            eprintln!(
                "LLVM is compiling {} for {}",
                plan.source.path.display(),
                request.program.target
            );
            let run = |_: &_| {
                llvm.generate(request).map_err(|message| plan.failure(target, message, None))
            };
            let Generated { bitcode, code, intermediates, warnings } =
                session.job(plan.label(target), Stage::Compile, plan.cost(), run)?;
            let files =
                [vec![(String::new(), bitcode), (String::new(), code)], intermediates].concat();
            let lengths: Vec<_> =
                files.iter().map(|(name, bytes)| (name.clone(), bytes.len())).collect();
            Ok(Entry::new(
                (lengths, warnings),
                files.into_iter().map(|(_, bytes)| bytes).collect::<Vec<_>>().concat(),
            ))
        },
    )?;
    let ((lengths, warnings), mut rest) = (entry.facts, &*entry.blob);
    let mut files = lengths
        .into_iter()
        .map(|(name, len)| (name, rest.split_off(..len).unwrap_or_default().to_vec()));
    let [bitcode, code] = [(); 2].map(|()| files.next().unwrap_or_default().1);
    Ok(Generated { bitcode, code, intermediates: files.collect(), warnings })
}

/// A code object is a shared library.
fn link(plan: &ModulePlan, target: &Target, object: Blob, session: &Session) -> Result<Blob> {
    let lld = programs::lld(&session.env)?;
    let entry = session.cache.pure(Key::new("hsaco").with_stamp(&lld).with(&object), || {
        session.job(plan.label(Some(target)), Stage::Assemble, plan.cost(), |scratch| {
            scratch.write("unit.o", &*object)?;
            let args = [
                "-flavor",
                "gnu",
                "-shared",
                "--no-undefined",
                "--threads=1",
                "unit.o",
                "-o",
                "unit.hsaco",
            ];
            let finished = process::run(Command::new(&lld).current_dir(scratch.path()).args(args))?;
            if !finished.status.success() {
                return Err(diagnostics::failure(
                    plan,
                    Some(target),
                    "lld",
                    &finished,
                    finished.stderr.clone(),
                    None,
                ));
            }
            Ok(Entry::new((), scratch.read("unit.hsaco")?))
        })
    })?;
    Ok(entry.blob)
}
