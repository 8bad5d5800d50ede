//! Builds the libraries: their sources are compiled side by side, and then declared and linked.

use compile::{Services, library};
use model::error::{Result, gather};
use model::inputs::Inputs;
use model::library::Archive;
use model::options::HostLink;
use model::plan::LibraryPlan;
use services::cache::{Entry, Key};
use services::files;

use super::{Pipeline, Summary};
use crate::plan::PlannedLibrary;

/// What is wanted of the libraries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Link,
    /// docs.rs links nothing, so only their declarations are needed.
    Document,
}

pub(super) struct Built {
    pub archive: Archive,
    pub summary: Summary,
    /// All that was read for it.
    pub inputs: Inputs,
    /// What its settings link besides. A bundle does not store it.
    pub host_link: HostLink,
}

impl Built {
    /// Makes a library for which no compiler ran. The note says why.
    pub fn without_compiling(archive: Archive, note: String) -> Self {
        let summary = Summary::of_library(&archive, vec![format!("by {note}")], Vec::new());
        Self { archive, summary, inputs: Inputs::default(), host_link: HostLink::default() }
    }

    /// For documentation that has to do without the library's functions.
    pub fn undeclared(name: &str, reason: &str) -> Self {
        let archive = Archive { name: name.to_owned(), ..Archive::default() };
        Self::without_compiling(archive, format!("no compiler, since {reason}"))
    }
}

pub(super) fn build_all(pipeline: &Pipeline, planned: &[PlannedLibrary]) -> Result<Vec<Built>> {
    let (purpose, services) = (pipeline.purpose(), pipeline.services);
    gather(services.runner.jobs.map(planned, &|PlannedLibrary { plan, .. }| {
        match build(plan, purpose, services) {
            // Documentation never fails for a library, which it does not link.
            Err(error) if purpose == Purpose::Document => {
                services.env.warn(&error.to_string());
                Ok(Built::undeclared(&plan.name, "it could not be described"))
            }
            result => result,
        }
    }))
}

fn build(plan: &LibraryPlan, purpose: Purpose, services: Services) -> Result<Built> {
    let env = services.env;
    let mut archive =
        Archive { name: plan.name.clone(), files: plan.sources.len(), ..Archive::default() };
    if plan.targets.built.is_empty() {
        archive.is_left_out = true;
        let note = "no compiler, since it is optional and the target list has nothing for it";
        return Ok(Built::without_compiling(archive, note.into()));
    }
    let cache = &services.cache.for_one_owner();
    let services = Services { cache, ..services };
    let mut compiled = match purpose {
        Purpose::Link => library::compile(plan, services)?,
        Purpose::Document => library::describe(plan, services)?,
    };
    compiled.inputs.extend(cache.hidden_inputs());
    env.watch_inputs(&compiled.inputs);
    for warning in &compiled.diagnostics.warnings {
        env.warn(warning);
    }
    let toolkit = services.toolkit.get()?;
    if purpose == Purpose::Link {
        archive.runtimes = library::cuda_runtimes(plan, toolkit, env)?;
        archive.runtimes.extend(compiled.runtimes.files);
        archive.system_libraries = compiled.runtimes.names;
    }
    archive.toolkit = Some(toolkit.release);
    archive.targets = plan.targets.built.keys().cloned().collect();
    archive.objects = compiled.objects;
    archive.declarations = reflect::host::join(compiled.declarations);
    let summary =
        Summary::of_library(&archive, compiled.notes, compiled.diagnostics.log_for_report());
    Ok(Built {
        archive,
        summary,
        inputs: compiled.inputs,
        host_link: plan.options.host_link.clone(),
    })
}

/// Writes its declarations. It gives the names of the `map_type`s that it has no use for.
pub(super) fn declare(pipeline: &Pipeline, archive: &Archive) -> Result<Vec<String>> {
    let Services { env, cache, out_dir, .. } = pipeline.services;
    let Archive { name, declarations, .. } = archive;
    let mappings = &pipeline.build.type_mappings;
    let key = cache.with_own_code(Key::new("library")).with(name).with(declarations).with(mappings);
    let generated = cache.pure(key, || {
        let (text, unused_mappings) = emit::generate_library(name, declarations, mappings)?;
        Ok(Entry::new(unused_mappings, text.into_bytes()))
    })?;
    // `include_library!` is not told the build's name, so the file's name does not have it.
    let path = out_dir.path.join(format!("{name}.library.rs"));
    files::write(&path, &generated.blob)?;
    super::output::name_for_macro("LIBRARY", name, &path, env);
    Ok(generated.facts)
}

/// Has Cargo link it, and gives rustc's arguments for that.
pub(super) fn link(pipeline: &Pipeline, archive: &Archive, more: &HostLink) -> Result<Vec<String>> {
    if pipeline.purpose() == Purpose::Document || archive.is_left_out {
        return Ok(Vec::new());
    }
    library::link(archive, more, pipeline.services)
}
