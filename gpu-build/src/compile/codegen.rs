//! IR becomes PTX, by LLVM or libNVVM, or an AMD code object, by LLVM and lld.

use std::path::Path;
use std::process::Command;

use super::lower::Lowered;
use super::{Compiled, diagnostics, from_ptx, libnvvm, ptx_version};
use crate::cache::{Blob, Entry, Key};
use crate::error::{Error, Result, gather};
use crate::formats::ptx;
use crate::llvm::{self, Failure, Generated, Input, Llvm, Request, USE_A_NEWER_ONE};
use crate::plan::{Code, DebugInfo, ModulePlan};
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Target, Vendor};
use crate::toolkit::programs;
use crate::{files, process};

/// What the names of the functions in ROCm's device libraries start with.
const ROCM_PREFIXES: [&str; 2] = ["__ocml_", "__ockl_"];

pub(super) fn generate(
    plan: &ModulePlan,
    lowered: &Lowered,
    code: Code,
    session: &Session,
) -> Result<Compiled> {
    let llvm = llvm::get(&session.env)?;
    let target = &lowered.program.target;
    let mut request = request(plan, lowered, llvm, session)?;
    // IR that calls nothing in ROCm's libraries does without them, and only LLVM can tell.
    let mut no_rocm = None;
    match target.vendor() {
        Vendor::Nvidia => {
            request.libraries.push(library(&session.toolkit()?.libdevice()?, session)?)
        }
        Vendor::Amd => match programs::device_libraries(&session.env, plan.ir.rocm.as_deref()) {
            Ok(paths) => {
                request.libraries.extend(gather(paths.iter().map(|path| library(path, session)))?)
            }
            Err(not_found) => no_rocm = Some(not_found),
        },
    }
    let generated = match target.nvidia().filter(|_| plan.ir.libnvvm.is_some()) {
        Some(arch) => libnvvm::generate(plan, &request, arch, session)?,
        None => with_llvm(plan, &request, llvm, no_rocm, session)?,
    };
    let mut compiled = match target.nvidia() {
        Some(arch) => {
            // For a processor that it does not know, LLVM only prints a note and picks another.
            if ptx::header(&generated.code).is_ok_and(|header| header.target != arch) {
                return Err(plan.failure(
                    Some(target),
                    format!("{} does not know {target}", llvm.identity()),
                    Some(format!("leave it out of the module's `archs`; or {USE_A_NEWER_ONE}")),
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
    compiled.said.warnings.extend(lowered.warnings.iter().cloned().chain(own));
    Ok(compiled)
}

/// One of the vendor's libraries.
fn library(path: &Path, session: &Session) -> Result<Input> {
    session.env.watch_file(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into();
    Ok(Input { name, bytes: files::read(path)?.into() })
}

/// With the user's libraries alone.
fn request(
    plan: &ModulePlan,
    lowered: &Lowered,
    llvm: &dyn Llvm,
    session: &Session,
) -> Result<Request> {
    let ModulePlan { options, ir, .. } = plan;
    let target = &lowered.program.target;
    let mut features = ir.features_for(target.vendor());
    match target.vendor() {
        Vendor::Nvidia if features.iter().any(|feature| feature.starts_with("+ptx")) => {}
        Vendor::Nvidia => features.push(ptx_version::feature(plan, llvm, session)?),
        Vendor::Amd => {
            let lanes = if ir.rocdl.is_wave64(&target.to_string()) { 64 } else { 32 };
            features.push(format!("+wavefrontsize{lanes}"));
        }
    }
    Ok(Request {
        program: lowered.program.clone(),
        libraries: ir.libraries.clone(),
        features: features.join(","),
        level: options.opt_level.unwrap_or(if options.debug == DebugInfo::Full { 0 } else { 3 }),
        fast: options.fast_math,
        ftz: options.ftz.unwrap_or(options.fast_math),
        rocdl: ir.rocdl.clone(),
        debug: options.debug,
        keep_intermediates: plan.keep_intermediates,
    })
}

/// `no_rocm` is the error for IR that turns out to need ROCm's libraries, if they were not found.
fn with_llvm(
    plan: &ModulePlan,
    request: &Request,
    llvm: &dyn Llvm,
    no_rocm: Option<Error>,
    session: &Session,
) -> Result<Generated> {
    let target = Some(&request.program.target);
    let explain = |failure: Failure| {
        let is_in_rocm =
            |name: &String| ROCM_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        match no_rocm {
            Some(not_found) if failure.undefined.iter().any(is_in_rocm) => not_found,
            _ => plan.failure(target, failure.message, None),
        }
    };
    // The files are stored one after another, and their names and lengths as facts.
    let entry =
        session.cache.pure(llvm.identity().key("llvm").with_own_code().with(request), || {
            // Should LLVM crash, Cargo shows this.
            eprintln!(
                "LLVM is compiling {} for {}",
                plan.source.path.display(),
                request.program.target
            );
            let run = |_: &_| llvm.generate(request).map_err(explain);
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
        })?;
    let (lengths, warnings) = entry.facts;
    let mut rest = &*entry.blob;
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
