//! CUDA C++ becomes PTX: by NVRTC where that gives the same program, and otherwise by nvcc.

mod includes;
mod nvcc;
mod nvrtc;
mod split;
mod std_headers;

use super::unit::{Purpose, Unit};
use crate::cache::{Entry, Inputs, Key};
use crate::error::{Error, Result};
use crate::plan::ModulePlan;
use crate::session::Session;
use crate::settings::Compiler;
use crate::target::{Arch, Target};
use nvcc::Nvcc;
use nvrtc::Nvrtc;

/// PTX with the compiler's warnings, and the files that it read.
type Output = (Entry<Vec<String>>, Inputs);

/// What turns one module's CUDA C++ into PTX.
pub(crate) struct Frontend<'a> {
    compiler: Chosen<'a>,
    session: &'a Session,
}

enum Chosen<'a> {
    Nvcc(Nvcc<'a>),
    Nvrtc(Nvrtc<'a>),
}

/// Runs `build` with the module's compiler. Left to choose, it tries NVRTC if nothing in the source
/// speaks against it, and then nvcc, whose errors are the ones that users know.
pub(crate) fn with_frontend<T>(
    plan: &ModulePlan,
    session: &Session,
    build: impl Fn(&Frontend) -> Result<T>,
) -> Result<T> {
    let attempt = |compiler, note: String| {
        session.note(&plan.name, note);
        build(&Frontend { compiler, session })
    };
    let by_nvrtc = |nvrtc, why: &str| attempt(Chosen::Nvrtc(nvrtc), format!("NVRTC, since {why}"));
    let by_nvcc =
        |why: &str| attempt(Chosen::Nvcc(Nvcc::new(plan, session)?), format!("nvcc, since {why}"));
    let nvrtc = match plan.options.compiler {
        Compiler::Nvcc => return by_nvcc("it was asked for"),
        Compiler::Nvrtc => return by_nvrtc(Nvrtc::new(plan, session)?, "it was asked for"),
        Compiler::Auto => Nvrtc::new(plan, session),
    };
    let nvrtc = match nvrtc {
        Ok(nvrtc) => nvrtc,
        Err(error) => {
            return by_nvcc(&format!(
                "NVRTC cannot be used: {}",
                error.to_string().lines().next().unwrap_or_default()
            ));
        }
    };
    if let Some(objection) = nvrtc.objection() {
        return by_nvcc(&objection);
    }
    let splits = split::is_wanted(plan).then(|| "the source is split by kernel".to_owned());
    if let Some(reason) = splits.or_else(|| nvrtc.drawback()) {
        // nvcc is the better choice, but a missing or unfit host compiler need not stop the build.
        return by_nvcc(&reason).or_else(|error| match error {
            Error::NotFound { .. } | Error::Compile { hint: Some(_), .. } => {
                by_nvrtc(nvrtc, "nvcc failed").map_err(|_| error)
            }
            error => Err(error),
        });
    }
    by_nvrtc(nvrtc, "the source is device code alone").or_else(|refusal| {
        let first = refusal
            .to_string()
            .lines()
            .find(|line| line.contains("error"))
            .unwrap_or("it failed")
            .to_owned();
        by_nvcc(&format!("NVRTC could not build it: {first}")).map_err(|error| match error {
            Error::NotFound { .. } => Error::Several { errors: vec![refusal, error] },
            error => error,
        })
    })
}

impl Frontend<'_> {
    /// Everything but the headers that its output for this target depends on.
    pub fn key(&self, stage: &str, arch: Arch) -> Key {
        let identity = match &self.compiler {
            Chosen::Nvcc(nvcc) => nvcc.identity,
            Chosen::Nvrtc(nvrtc) => nvrtc.identity,
        };
        Key::new(stage).with(&(identity, arch))
    }

    /// Whether nvcc would be tried if this compiler failed.
    pub fn has_fallback(&self, plan: &ModulePlan) -> bool {
        matches!(self.compiler, Chosen::Nvrtc(_)) && plan.options.compiler == Compiler::Auto
    }

    pub fn run(&self, unit: &Unit) -> Result<Output> {
        let is_build = matches!(unit.purpose, Purpose::Build);
        let splits =
            is_build && matches!(self.compiler, Chosen::Nvcc(_)) && split::is_wanted(unit.plan);
        let mut key = self.key("ptx", unit.arch).with(&(
            is_build,
            unit.head(),
            unit.tail(),
            unit.debug_flags(),
        ));
        if splits {
            key = key.with_own_code();
        }
        // NVRTC's refusal is kept too, or each run of the script would try it again before nvcc.
        let (entry, inputs) = self.session.cache.tracked(key, || {
            let (entry, inputs) = match &self.compiler {
                Chosen::Nvrtc(nvrtc) => return nvrtc.run(unit),
                Chosen::Nvcc(nvcc) if splits => {
                    split::compile(self, nvcc, unit)?.map_or_else(|| nvcc.run(unit), Ok)?
                }
                Chosen::Nvcc(nvcc) => nvcc.run(unit)?,
            };
            Ok((Entry { facts: Ok(entry.facts), blob: entry.blob }, inputs))
        })?;
        self.session.watch(&inputs);
        let facts = entry.facts.map_err(|log: String| {
            unit.plan.failure(Some(&Target::Nvidia(unit.arch)), log, None)
        })?;
        Ok((Entry { facts, blob: entry.blob }, inputs))
    }
}

/// Seeds the names in anonymous namespaces, which otherwise depend on the folder and on chance.
fn seed(plan: &ModulePlan) -> String {
    format!("{:.8}", Key::new("seed").with(&plan.name).digest())
}
