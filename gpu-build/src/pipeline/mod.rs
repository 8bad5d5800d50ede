//! Runs the stages of a build. It alone knows their order:
//!
//! 1. The settings become a request, which a bundle may answer.
//! 2. What is left of the request becomes a plan.
//! 3. Each module is compiled by its language, described and packaged.
//! 4. The modules become Rust. Libraries are compiled beside the last two stages.
//! 5. The libraries are declared and linked, and a bundle is written if one is asked for.

mod custom;
mod editor;
mod export;
mod forecast;
mod library;
mod module;
mod outcome;
mod output;
mod prebuilt;
mod stored_libraries;

use std::time::SystemTime;

use compile::{Services, lang};
use model::error::{self, Error, Result, Verdict, gather};
use model::inputs::Inputs;
use model::options::CompileOptions;
use model::target::Capability;
use services::cache::{Cache, Key};
use services::env::Env;
use services::files;
use services::jobs::Runner;
use services::out_dir::OutDir;
use services::toolkit::Finder;
use services::trace::Tracer;
use services::wrapper::Wrapper;

use crate::bundle::{Bundle, Contents, Subject};
use crate::plan::{self, Goal, Languages, Plan, PlannedModule, Request};
use crate::settings::{Build, Layered};
#[cfg(feature = "cli")]
pub(crate) use editor::COMMANDS_EXTENSION;
pub(crate) use forecast::Forecast;
use library::Purpose;
use outcome::Cuda;
#[cfg(feature = "cli")]
pub(crate) use outcome::Kind;
pub(crate) use outcome::{Outcome, Summary};
use output::Written;
use prebuilt::Stored;

pub(crate) fn run(build: &Build, goal: Goal) -> Result<Outcome> {
    with_pipeline(build, goal, &|pipeline| {
        let outcome = pipeline.run()?;
        let env = pipeline.services.env;
        if env.is_build_script() {
            outcome.tell_cargo(env);
            eprint!("{outcome}");
        }
        Ok(outcome)
    })
}

pub(crate) fn forecast(build: &Build) -> Result<Forecast> {
    with_pipeline(build, Goal::Use, &forecast::run)
}

/// Sets up the services, runs `work`, and tells Cargo what to watch. The environment may change the goal.
fn with_pipeline<T>(build: &Build, goal: Goal, work: &dyn Fn(&Pipeline) -> Result<T>) -> Result<T> {
    let env = Env::new()?;
    let goal = if export::is_asked_for(build, &env) { Goal::Export } else { goal };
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
        wrapper: &Wrapper::new(&env),
        tracer: &Tracer::new(&env, &cache, &runner),
    };

    let key_of_peak = Key::new("peak memory").with(&env.root).with(&name);
    let earlier_peak = cache.get(&key_of_peak);
    runner.memory.expect(earlier_peak);
    let languages = Languages {
        scanned: lang::scanned_extensions(),
        profile: |source| lang::of(source).profile(),
        reach: |source, triple, env| lang::of(source).reach(source, triple, env),
        open_crate: lang::open_crate,
    };
    let pipeline = Pipeline { build, goal, started: SystemTime::now(), languages, services };
    let result = runner.show_progress_during(env.is_build_script(), || work(&pipeline));
    if let Some(peak) = runner.memory.peak().filter(|peak| Some(*peak) != earlier_peak) {
        cache.put(&key_of_peak, &peak);
    }
    if result.is_err() {
        env.forget_system_files();
    }
    env.tell_cargo();
    cache.trim();
    let result = result.map_err(|error| error.with_hint_from(&compile::component_hint));
    result
        .map_err(|error| error.with_output(&|text| with_choices(env.with_open_places(text), &env)))
}

/// Adds what variables chose to a compiler's messages, since nothing else would show it.
fn with_choices(mut output: String, env: &Env) -> String {
    for choice in env.choices().iter().filter(|choice| choice.is_from_variable()) {
        output = format!("{}\nnote: {choice}", output.trim_end());
    }
    output
}

struct Pipeline<'a> {
    build: &'a Build,
    goal: Goal,
    started: SystemTime,
    languages: Languages,
    services: Services<'a>,
}

/// A build's modules, compiled or from its bundle.
struct Modules {
    contents: Contents,
    summaries: Vec<Summary>,
    /// What was read for each, if they were compiled.
    inputs: Vec<Inputs>,
}

impl Pipeline<'_> {
    fn run(&self) -> Result<Outcome> {
        let Self { build, services, .. } = *self;
        let out_dir = services.out_dir;
        out_dir.remove_listed();
        let c_header_folder = output::c_header_folder(build, out_dir)?;
        let request = plan::request(build, c_header_folder.as_deref(), self.context())?;
        output::check_names(&request.modules)?;
        output::check_sources(&request.modules, out_dir)?;

        match prebuilt::look_up(self, &request.modules)? {
            Stored::Match(bundle) => self.unpack(request, *bundle),
            Stored::Mismatch(mismatch) => self.report_mismatch(mismatch, self.compile(request)),
            Stored::None => self.compile(request).map_err(|error| self.with_docs_rs_advice(error)),
        }
    }

    fn context(&self) -> plan::Context<'_> {
        let Services { env, out_dir, .. } = self.services;
        plan::Context { goal: self.goal, languages: &self.languages, env, out_dir }
    }

    /// Prepares a module or library for making a recipe, or for comparing with one.
    fn subject<'a>(&'a self, settings: &'a Layered, options: &'a CompileOptions) -> Subject<'a> {
        let Services { env, out_dir, .. } = self.services;
        Subject::new(settings, options, self.build.options.archs.as_deref(), env, out_dir)
    }

    fn purpose(&self) -> Purpose {
        let is_docs_rs = self.services.env.var("DOCS_RS").is_some();
        if is_docs_rs && self.goal == Goal::Use { Purpose::Document } else { Purpose::Link }
    }

    /// Adds the mismatch to the result of a build that compiled what its bundle should have given.
    fn report_mismatch(&self, mismatch: Error, result: Result<Outcome>) -> Result<Outcome> {
        let Services { env, toolkit, .. } = self.services;
        match result {
            Ok(outcome) => {
                env.warn(&format!("{mismatch}\nThe sources were compiled instead."));
                Ok(Outcome { warnings: env.warnings(), ..outcome })
            }
            // Without a toolkit, the bundle was the only way, so its fault is the one to mend.
            Err(error) if toolkit.if_used().is_none() => Err(error::all(vec![mismatch, error])),
            Err(error) => Err(error),
        }
    }

    /// Adds advice to a failure on docs.rs, which has no toolkit. Its log is all that a crate's author sees.
    fn with_docs_rs_advice(&self, failure: Error) -> Error {
        let Services { env, toolkit, .. } = self.services;
        if env.var("DOCS_RS").is_none() || toolkit.get().is_ok() {
            return failure;
        }
        let problem = "docs.rs has no CUDA toolkit. Call `prebuilt(\"prebuilt\")`, and publish the bundle that `GPU_BUILD_EXPORT=<package> cargo build` writes";
        error::all(vec![error::setting("DOCS_RS", problem), failure])
    }

    /// Compiles everything.
    fn compile(&self, mut request: Request) -> Result<Outcome> {
        let Self { build, services, .. } = *self;
        let mut libraries = self.undocumented_libraries(&mut request);
        let plan = self.plan(request)?;
        editor::record(&plan, services)?;
        let embed = || self.embed(self.compile_modules(&plan)?);
        let link = || library::build_all(self, &plan.libraries);
        let (embedding, compiled) = if build.c_prefix.is_some() {
            // Libraries may include the header that declares the images, so that comes first.
            (embed()?, link()?)
        } else {
            let (embedding, compiled) = services.runner.jobs.join(&embed, &link);
            error::both(embedding, compiled)?
        };
        if self.goal == Goal::Export {
            export::save(self, &plan, &embedding.0, &compiled)?;
        }
        libraries.extend(compiled);
        self.finish(embedding, libraries, plan.lowest)
    }

    /// Takes the modules from the bundle, and those of the libraries that it has.
    fn unpack(&self, mut request: Request, bundle: Bundle) -> Result<Outcome> {
        let Bundle { targets, contents, libraries: stored, .. } = bundle;
        request.modules.clear();
        let summaries = prebuilt::summaries(self, &contents);
        // This writes the header of `c_symbols`, which a library's recipe may name.
        let embedding = self.embed(Modules { contents, summaries, inputs: Vec::new() })?;

        let taken = stored_libraries::take(self, &mut request, stored)?;
        let mut libraries = taken.libraries;
        libraries.extend(self.undocumented_libraries(&mut request));
        let compile_the_rest = || {
            let plan = self.plan(request)?;
            libraries.extend(library::build_all(self, &plan.libraries)?);
            let in_bundle = plan::lowest_of(targets.iter().map(|(target, _)| target));
            self.finish(embedding, libraries, [in_bundle, plan.lowest].into_iter().flatten().min())
        };
        match (taken.mismatch, compile_the_rest()) {
            (Some(mismatch), result) => self.report_mismatch(mismatch, result),
            (None, Err(error)) if self.services.toolkit.if_used().is_none() => {
                Err(error::all(taken.lack.into_iter().chain([error]).collect()))
            }
            (None, result) => result,
        }
    }

    /// Where there is no toolkit, documentation does without the libraries' declarations.
    fn undocumented_libraries(&self, request: &mut Request) -> Vec<library::Built> {
        let is_for_docs = !request.libraries.is_empty() && self.purpose() == Purpose::Document;
        if !is_for_docs || self.services.toolkit.get().is_ok() {
            return Vec::new();
        }
        let empty = |name: &str| library::Built::undeclared(name, "there is no toolkit");
        request.libraries.drain(..).map(|library| empty(&library.name)).collect()
    }

    fn plan(&self, request: Request) -> Result<Plan> {
        let Services { env, runner, toolkit, .. } = self.services;
        let plan =
            plan::plan(request, self.build.options.archs.as_deref(), self.context(), toolkit)?;
        runner.limit(None, self.build.options.max_jobs);
        let of_modules = plan.modules.iter().map(|module| &module.settings);
        for settings in of_modules.chain(plan.libraries.iter().map(|library| &library.settings)) {
            runner.limit(Some(&settings.path.join("::")), settings.own.options.max_jobs);
        }
        for checkout in plan.checkouts() {
            services::git::fetch(checkout, env)?;
        }
        Ok(plan)
    }

    fn compile_modules(&self, plan: &Plan) -> Result<Modules> {
        let Self { build, services, .. } = *self;
        let mut contents = Contents { modules: Vec::new(), libdevice: None };
        if build.embed_libdevice {
            let path = services.toolkit.get()?.libdevice()?;
            services.env.watch_file(&path);
            contents.libdevice = Some(files::read(&path)?.into());
        }
        let cost = |module: &PlannedModule| compile::cost_of(module.plan.source());
        let jobs = services.runner.jobs;
        let built =
            jobs.map_longest_first(&plan.modules, &cost, &|one| module::build(one, services));

        let mut summaries = Vec::new();
        let mut inputs = Vec::new();
        for module in gather(built)? {
            contents.modules.push(module.binary);
            summaries.push(module.summary);
            inputs.push(module.inputs);
        }
        Ok(Modules { contents, summaries, inputs })
    }

    /// Writes the modules' files.
    fn embed(&self, mut modules: Modules) -> Result<(Modules, Written)> {
        let mut written = output::write(&modules.contents, self.build, self.services)?;
        for (summary, omissions) in modules.summaries.iter_mut().zip(written.omissions.drain(..)) {
            summary.omissions = omissions;
        }
        Ok((modules, written))
    }

    /// `lowest` is the lowest NVIDIA target of the build's list.
    fn finish(
        &self,
        (modules, written): (Modules, Written),
        mut libraries: Vec<library::Built>,
        lowest: Option<Capability>,
    ) -> Result<Outcome> {
        let Self { build, services, .. } = *self;
        let Services { env, runner, toolkit, .. } = services;
        let Modules { contents, mut summaries, .. } = modules;
        let mut release = contents.release();
        let mut unused_mappings = written.unused_mappings.clone();
        let mut present = Vec::new();
        // Cargo links them in the order in which it is told of them, which is the script's.
        for wanted in &build.libraries {
            let Some(at) = libraries.iter().position(|one| one.archive.name == wanted.name) else {
                continue;
            };
            let library::Built { archive, mut summary, host_link, .. } = libraries.swap_remove(at);
            let unused = library::declare(self, &archive)?;
            summary.link = library::link(self, &archive, &host_link)?;
            unused_mappings.retain(|name| unused.contains(name));
            release = release.or(archive.toolkit);
            summaries.push(summary);
            present.extend((!archive.is_left_out).then_some(archive.name));
        }
        for name in unused_mappings {
            env.warn(&format!(
                "map_type({name:?}, …) matches no struct, enum or vector type that a kernel, a \
                 global or a library uses"
            ));
        }
        Ok(Outcome {
            written,
            cuda: toolkit.if_used().map(|toolkit| Cuda::of(toolkit, env)),
            release: release.or(toolkit.if_used().map(|toolkit| toolkit.release)),
            lowest,
            libraries: present,
            summaries,
            choices: env.choices(),
            warnings: env.warnings(),
            steps: runner.take_steps(),
        })
    }
}
