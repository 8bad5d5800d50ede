//! CUDA C++ becomes PTX: by NVRTC where that gives the same program, and otherwise by nvcc.

pub(super) mod host_object;
pub(crate) mod includes;
mod nvcc;
mod nvrtc;
mod nvrtc_api;
mod split;
mod std_headers;

use serde::{Deserialize, Serialize};

use super::unit::{Purpose, Unit};
use crate::cache::{Entry, Inputs, Key};
use crate::error::{Error, Result};
use crate::formats::compact::LineMap;
use crate::plan::ModulePlan;
use crate::session::Session;
use crate::settings::Compiler;
use crate::target::{Arch, Target};
use nvcc::Nvcc;
use nvrtc::Nvrtc;

/// PTX, and the files that the compiler read.
type Output = (Entry<Notes>, Inputs);

/// What comes with the PTX.
#[derive(Serialize, Deserialize)]
pub(crate) struct Notes {
    pub warnings: Vec<String>,
    /// The folder that the compiler ran in, which may be another checkout's. Debug info's paths start there.
    pub root: String,
    /// Gives the source's lines for those in debug info.
    pub lines: LineMap,
}

impl Notes {
    fn new(warnings: Vec<String>, session: &Session) -> Self {
        Self {
            warnings,
            root: session.env.root.to_string_lossy().into_owned(),
            lines: LineMap::default(),
        }
    }
}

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
    // nvcc is the better choice, but a missing or unfit host compiler need not stop the build.
    let preferably_by_nvcc = |why: &str| {
        by_nvcc(why).or_else(|error| {
            let is_host_s =
                matches!(error, Error::NotFound { .. } | Error::Compile { hint: Some(_), .. });
            match is_host_s.then(|| Nvrtc::new(plan, session)) {
                Some(Ok(nvrtc)) if nvrtc.objection().is_none() => {
                    by_nvrtc(nvrtc, "nvcc failed").map_err(|refusal| Error::all([refusal, error]))
                }
                _ => Err(error),
            }
        })
    };
    let nvrtc = match plan.options.compiler {
        Compiler::Nvcc => return by_nvcc("it was asked for"),
        Compiler::Nvrtc => return by_nvrtc(Nvrtc::new(plan, session)?, "it was asked for"),
        Compiler::Auto if split::is_wanted(plan) => {
            return preferably_by_nvcc("the source is split by kernel");
        }
        Compiler::Auto if session.toolkit()?.release < nvrtc::FIRST_AUTOMATIC => {
            return preferably_by_nvcc(&format!("CUDA is older than {}", nvrtc::FIRST_AUTOMATIC));
        }
        Compiler::Auto => Nvrtc::new(plan, session),
    };
    let nvrtc = match nvrtc {
        Ok(nvrtc) => nvrtc,
        Err(error) => {
            let reason = error.to_string();
            return by_nvcc(&format!(
                "NVRTC cannot be used: {}",
                reason.lines().next().unwrap_or_default()
            ));
        }
    };
    if let Some(objection) = nvrtc.objection() {
        return by_nvcc(&objection);
    }
    let mention = nvrtc.first_use(&["__shared__"]).map(|(path, _)| path.clone());
    let frontend = Frontend { compiler: Chosen::Nvrtc(nvrtc), session };
    // NVRTC computes shared-memory addresses in 64 bits, which can be slower.
    if let Some(path) =
        mention.filter(|path| *path == plan.source.path || frontend.uses_shared_memory(plan))
    {
        return preferably_by_nvcc(&format!("{} uses __shared__", path.display()));
    }
    session.note(&plan.name, "NVRTC, since the source is device code alone".into());
    build(&frontend).or_else(|refusal| {
        let text = refusal.to_string();
        let first = text.lines().find(|line| line.contains("error")).unwrap_or("it failed");
        by_nvcc(&format!("NVRTC could not build it: {first}")).map_err(|error| match error {
            Error::NotFound { .. } => Error::all([refusal, error]),
            error => error,
        })
    })
}

impl<'a> Frontend<'a> {
    pub fn nvcc(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        Ok(Self { compiler: Chosen::Nvcc(Nvcc::new(plan, session)?), session })
    }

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

    /// A header may have shared memory only in functions that this source never calls. The debug
    /// compile, which the launchers need anyway, tells.
    fn uses_shared_memory(&self, plan: &ModulePlan) -> bool {
        let newest = plan.targets.built.keys().filter_map(Target::nvidia).next_back();
        newest.is_some_and(|arch| {
            let answer = || {
                let (ptx, inputs) =
                    self.run(&Unit { plan, arch, purpose: Purpose::Reflect { probe: "" } })?;
                Ok((Entry::new(String::from_utf8_lossy(&ptx.blob).contains(".shared"), []), inputs))
            };
            let key = self.key("shared", arch).with(&(&plan.options.defines, &plan.instances));
            self.session.cache.tracked(key, answer).is_ok_and(|(entry, _)| entry.facts)
        })
    }

    pub fn run(&self, unit: &Unit) -> Result<Output> {
        let is_build = matches!(unit.purpose, Purpose::Build);
        let splits = matches!(self.compiler, Chosen::Nvcc(_)) && split::is_wanted(unit.plan);
        let mut key = self.key("unit", unit.arch).with(&(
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
                    let output = if is_build {
                        split::compile(self, nvcc, unit)
                    } else {
                        split::reflect(nvcc, unit)
                    };
                    output?.map_or_else(|| nvcc.run(unit), Ok)?
                }
                Chosen::Nvcc(nvcc) => nvcc.run(unit)?,
            };
            Ok((Entry { facts: Ok(entry.facts), blob: entry.blob }, inputs))
        })?;
        self.session.watch(&unit.plan.name, &inputs);
        let facts = entry.facts.map_err(|log: String| {
            unit.plan.failure(Some(&Target::Nvidia(unit.arch)), log, None)
        })?;
        Ok((Entry { facts, blob: entry.blob }, inputs))
    }
}
