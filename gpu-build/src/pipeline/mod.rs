//! Runs the stages of a build. It alone knows their order:
//!
//! 1. The settings become a request, which a bundle may answer.
//! 2. What is left of the request becomes a plan.
//! 3. Each module is compiled by its language, described and packaged.
//! 4. The modules become Rust. Libraries are compiled beside the last two stages.

mod custom;
mod library;
mod module;
mod outcome;
mod output;
mod prebuilt;

use std::time::SystemTime;

use compile::{Services, lang};
use model::error::{self, Result, Verdict, gather};
use model::target::Release;
use services::cache::Cache;
use services::env::Env;
use services::files;
use services::jobs::Runner;
use services::out_dir::OutDir;
use services::toolkit::Finder;

use crate::bundle::Contents;
use crate::plan::{self, Goal, Languages, Plan, PlannedModule, Request};
use crate::settings::Build;
use outcome::Cuda;
#[cfg(feature = "cli")]
pub(crate) use outcome::Kind;
pub(crate) use outcome::{Outcome, Summary};
use output::Written;
use prebuilt::Stored;

pub(crate) fn run(build: &Build, goal: Goal) -> Result<Outcome> {
    let env = Env::new()?;
    let goal = if prebuilt::is_asked_to_export(build, &env) { Goal::Export } else { goal };
    let name = build.name.as_deref().unwrap_or("kernels");
    let out_dir = OutDir::new(name, build.out_dir.as_deref(), &env)?;
    let runner = Runner::new(out_dir.scratch()?)?;
    let cache = Cache::open(env!("GPU_BUILD_FINGERPRINT"), &env, &out_dir.path)?;
    let toolkit = Finder::new(build.toolkit.as_deref(), &env, &cache);
    let services = Services {
        env: &env,
        cache: &cache,
        runner: &runner,
        toolkit: &toolkit,
        out_dir: &out_dir,
    };
    let pipeline =
        Pipeline { build, goal, started: SystemTime::now(), languages: languages(), services };

    let result = runner.show_progress_during(env.is_build_script(), || pipeline.run());
    if result.is_err() {
        env.forget_system_files();
    }
    env.tell_cargo();
    cache.trim();
    let outcome = result.map_err(|error| error.with_hint_from(&compile::component_hint))?;
    if env.is_build_script() {
        outcome.tell_cargo(&env);
        eprint!("{outcome}");
    }
    Ok(outcome)
}

fn languages() -> Languages {
    Languages {
        scanned: lang::scanned_extensions(),
        profile: |path| lang::of(path).profile(),
        reach: |source, triple, env| lang::of(&source.path).reach(source, triple, env),
    }
}

struct Pipeline<'a> {
    build: &'a Build,
    goal: Goal,
    started: SystemTime,
    languages: Languages,
    services: Services<'a>,
}

/// The modules once their files have been written.
struct Embedding {
    /// The CUDA that compiled them.
    release: Option<Release>,
    summaries: Vec<Summary>,
    written: Written,
}

impl Pipeline<'_> {
    fn run(&self) -> Result<Outcome> {
        let Self { build, goal, services, .. } = *self;
        let Services { env, out_dir, .. } = services;
        let c_header_folder = output::c_header_folder(build, out_dir)?;
        let mut request =
            plan::request(build, goal, &self.languages, c_header_folder.as_deref(), env, out_dir)?;
        output::check_names(&request.modules)?;

        match prebuilt::look_up(build, goal, &request.modules, services)? {
            Stored::Match(contents) => {
                request.modules.clear();
                self.build(request, Some(&contents))
            }
            Stored::Mismatch(mismatch) => match self.build(request, None) {
                Ok(outcome) => {
                    env.warn(&format!("{mismatch}\nThe kernels were compiled instead."));
                    Ok(Outcome { warnings: env.warnings(), ..outcome })
                }
                // Without a toolkit, the bundle was the only way, so its fault is the one to mend.
                Err(error) if services.toolkit.if_used().is_none() => {
                    Err(error::all(vec![mismatch, error]))
                }
                Err(error) => Err(error),
            },
            Stored::None => self
                .build(request, None)
                .map_err(|error| prebuilt::with_docs_rs_advice(error, services)),
        }
    }

    /// `stored` stands for the modules, if a bundle has them.
    fn build(&self, request: Request, stored: Option<&Contents>) -> Result<Outcome> {
        let Self { build, services, .. } = *self;
        let Services { env, runner, toolkit, .. } = services;
        let plan = plan::plan(request, &self.languages, env, toolkit)?;

        let embed = || self.embed(&plan, stored);
        let link = || library::build_all(&plan.libraries, services);
        let (embedding, libraries) = if build.c_prefix.is_some() {
            // Libraries may include the header that declares the images, so that comes first.
            (embed()?, link()?)
        } else {
            let (embedding, libraries) = runner.jobs.join(&embed, &link);
            error::both(embedding, libraries)?
        };

        let Embedding { release, mut summaries, written } = embedding;
        summaries.extend(libraries);
        Ok(Outcome {
            written,
            cuda: toolkit.if_used().map(|toolkit| Cuda::of(toolkit, env)),
            release: release.or(toolkit.if_used().map(|toolkit| toolkit.release)),
            summaries,
            warnings: env.warnings(),
            steps: runner.take_steps(),
        })
    }

    fn embed(&self, plan: &Plan, stored: Option<&Contents>) -> Result<Embedding> {
        let Self { build, services, .. } = *self;
        let embedded = output::read_embedded(build, services.env)?;
        let compiled;
        let (contents, mut summaries) = match stored {
            Some(contents) => (contents, prebuilt::summaries(contents, build, services)),
            None => {
                compiled = self.compile_modules(plan)?;
                (&compiled.0, compiled.1)
            }
        };
        let mut written = output::write(contents, embedded, build, services)?;
        for (summary, omissions) in summaries.iter_mut().zip(written.omissions.drain(..)) {
            summary.omissions = omissions;
        }
        let release = contents.modules.iter().find_map(|module| module.toolkit);
        Ok(Embedding { release, summaries, written })
    }

    fn compile_modules(&self, plan: &Plan) -> Result<(Contents, Vec<Summary>)> {
        let Self { build, services, .. } = *self;
        let mut contents = Contents { modules: Vec::new(), libdevice: None };
        if build.embed_libdevice {
            let path = services.toolkit.get()?.libdevice()?;
            services.env.watch_file(&path);
            contents.libdevice = Some(files::read(&path)?.into());
        }
        let cost = |module: &PlannedModule| compile::cost_of(module.plan.source());
        let built = services
            .runner
            .jobs
            .map_longest_first(&plan.modules, &cost, &|one| module::build(one, services));

        let mut summaries = Vec::new();
        let mut inputs = Vec::new();
        for module in gather(built)? {
            contents.modules.push(module.binary);
            summaries.push(module.summary);
            inputs.push(module.inputs);
        }
        if self.goal == Goal::Export {
            prebuilt::export(build, plan, &contents, inputs, self.started, services)?;
        }
        Ok((contents, summaries))
    }
}
