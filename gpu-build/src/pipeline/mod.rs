//! Runs the stages in order: plan; then compile, reflect and package for each module, unless a
//! bundle has the result; then emit. Libraries are compiled and archived beside that.

mod module;

use std::path::Path;

use crate::binary::Binary;
use crate::bundle::{self, Contents};
use crate::emit::{self, Embedded, Emitted};
use crate::error::{Error, Result, gather};
use crate::plan::{self, ModulePlan, Requests};
use crate::report::{Cuda, Kind, Report, Summary};
use crate::session::{Goal, Session};
use crate::settings::Build;
use crate::target::Target;
use crate::{compile, files, package};

pub(crate) fn run(build: &Build, goal: Goal) -> Result<Report> {
    let session = Session::new(build, goal)?;
    let is_script = session.env.cargo_out_dir.is_some();
    let result =
        session.progress.show_during(session.jobs, is_script, || run_stages(build, &session));
    let result = result.map_err(|error| error.with_hint(&compile::diagnostics::component_hint));
    if result.is_err() {
        session.env.forget_system_files();
    }
    session.env.tell_cargo();
    session.cache.trim();
    if let (Ok(report), Some(_)) = (&result, &session.env.cargo_out_dir) {
        report.tell_cargo(&session.env);
        eprint!("{report}");
    }
    result
}

fn run_stages(build: &Build, session: &Session) -> Result<Report> {
    let requests = plan::requests(build, session)?;
    emit::check_names(
        requests
            .modules
            .iter()
            .map(|request| (&request.path, request.sources[0].path.display().to_string())),
    )?;
    let images = || images(build, &requests, session);
    let libraries = |c_header: Option<&Path>| libraries(build, &requests, c_header, session);
    let ((modules, emitted), libraries) = if build.c_prefix.is_some() {
        let images = images()?;
        let libraries = libraries(images.1.c_header.as_deref())?;
        (images, libraries)
    } else {
        match session.jobs.join(images, || libraries(None)) {
            (Ok(images), Ok(libraries)) => (images, libraries),
            (images, libraries) => {
                return Err(Error::all(images.err().into_iter().chain(libraries.err())));
            }
        }
    };
    let (warnings, steps) = session.take_log();
    let summaries =
        modules.iter().map(|module| summary(module, session)).chain(libraries).collect();
    let cuda = session.toolkit_if_used().map(|toolkit| Cuda::of(toolkit, &session.env));
    let release = session.toolkit_if_used().map(|toolkit| toolkit.release);
    let release = modules.iter().find_map(|module| module.toolkit).or(release);
    Ok(Report::new(emitted, cuda, release, summaries, warnings, steps))
}

fn images(build: &Build, requests: &Requests, session: &Session) -> Result<(Vec<Binary>, Emitted)> {
    let mut embedded = gather(build.embeds.iter().map(|(name, path)| {
        let path = session.env.shorten(path);
        session.env.watch_file(&path);
        Ok(Embedded { name: Some(name.clone()), bytes: files::read(&path)?, path })
    }))?;
    let Contents { modules, libdevice } = contents(build, requests, session)?;
    embedded.splice(
        ..0,
        libdevice.map(|bytes| Embedded {
            name: None,
            path: "libdevice.10.bc".into(),
            bytes: bytes.to_vec(),
        }),
    );
    let emitted = emit::emit(&modules, &embedded, build, session)?;
    Ok((modules, emitted))
}

/// From the bundle if it matches, and otherwise from the compilers.
fn contents(build: &Build, requests: &Requests, session: &Session) -> Result<Contents> {
    let mismatch = match (&build.prebuilt, session.goal) {
        (Some(folder), Goal::Use) if !bundle::is_switched_off(&session.env)? => {
            match bundle::load(folder, build, &requests.modules, session) {
                Ok(contents) => return Ok(contents),
                Err(mismatch) => Some(mismatch),
            }
        }
        (None, Goal::Export) => {
            return Err(Error::setting(
                "export()",
                "there is no folder to write to. Call `prebuilt(path)` first",
            ));
        }
        _ => None,
    };
    match (compile_all(build, requests, session), mismatch) {
        (Err(error), Some(mismatch)) if session.toolkit_if_used().is_none() => {
            Err(Error::all([mismatch, error]))
        }
        (Err(error), None)
            if session.env.var("DOCS_RS").is_some() && session.toolkit().is_err() =>
        {
            let problem = "docs.rs has no CUDA toolkit. Call `prebuilt(\"prebuilt\")`, and publish the bundle that `GPU_BUILD_EXPORT=<package> cargo build` writes";
            Err(Error::all([Error::setting("DOCS_RS", problem), error]))
        }
        (Ok(contents), Some(mismatch)) => {
            session.warn(format!("{mismatch}\nThe kernels were compiled instead."));
            Ok(contents)
        }
        (result, _) => result,
    }
}

fn compile_all(build: &Build, requests: &Requests, session: &Session) -> Result<Contents> {
    let (plans, targets) = plan::modules(build, requests, session)?;
    let libdevice = build.embed_libdevice.then(|| {
        let path = session.toolkit()?.libdevice()?;
        session.env.watch_file(&path);
        Ok(files::read(&path)?.into())
    });
    let libdevice = libdevice.transpose()?;
    let modules = session
        .jobs
        .map_longest_first(&plans, ModulePlan::cost, |plan| module::build(plan, session));
    let mut contents = Contents { modules: gather(modules)?, libdevice };
    if let (Some(folder), Goal::Export) = (&build.prebuilt, session.goal) {
        let targets = targets.map(|targets| targets.declared(session)).transpose()?;
        contents = bundle::export(
            folder,
            build,
            &requests.modules,
            targets.unwrap_or_default(),
            contents,
            session,
        )?;
    }
    Ok(contents)
}

fn libraries(
    build: &Build,
    requests: &Requests,
    c_header: Option<&Path>,
    session: &Session,
) -> Result<Vec<Summary>> {
    let plans = plan::libraries(build, requests, c_header, session)?;
    let objects =
        gather(session.jobs.map(&plans, |library| compile::library::objects(library, session)))?;
    // In order, since that is the order in which they are linked.
    gather(plans.iter().zip(objects).map(|(library, objects)| {
        package::archive(library, &objects, session)?;
        let first = &library.files[0];
        Ok(Summary {
            kind: Kind::Library { files: library.files.len() },
            name: first.name.clone(),
            objects: first.targets.built.keys().map(Target::to_string).collect(),
            targets: first.targets.built.keys().cloned().collect(),
            bytes: objects.iter().map(|object| object.len()).sum(),
            compiler: None,
            log: session.take_tool_log(&first.name),
        })
    }))
}

fn summary(module: &Binary, session: &Session) -> Summary {
    let (name, package) = (module.name(), &module.package);
    let custom = package.custom.iter().map(|(name, _)| name.clone());
    Summary {
        kind: Kind::Module { kernels: module.interface.kernels.len() },
        compiler: session.take_note(&name),
        log: session.take_tool_log(&name),
        name,
        objects: package.objects.iter().map(ToString::to_string).chain(custom).collect(),
        targets: package.objects.iter().map(|object| object.target.clone()).collect(),
        bytes: emit::image_files(module).map(|(_, bytes)| bytes.len()).sum(),
    }
}
