//! CUDA C++ becomes PTX. nvcc defines what a source means, so NVRTC runs only when it is asked for,
//! or when nvcc has no host compiler that it can work with.

mod arguments;
pub(super) mod host_object;
mod nvcc;
mod nvrtc;
mod nvrtc_api;
mod preprocessed;
mod split;
mod std_headers;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::diagnostics::Said;
use crate::cache::{Digest, Entry, Key, Reading};
use crate::error::{Error, Result};
use crate::formats::compact::LineMap;
use crate::plan::ModulePlan;
use crate::report::Stage;
use crate::session::Session;
use crate::settings::Compiler;
use crate::target::Arch;
use nvcc::Nvcc;
use nvrtc::Nvrtc;
use preprocessed::Texts;

/// What comes with the PTX.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    pub said: Said,
    /// The folder that the compiler ran in, which may be another checkout's. Debug info's paths start there.
    pub root: String,
    /// Gives the source's lines for those in debug info.
    pub lines: LineMap,
}

impl Notes {
    fn new(said: Said, session: &Session) -> Self {
        let root = session.env.root.to_string_lossy().into_owned();
        Self { said, root, lines: LineMap::default() }
    }
}

/// What turns one module's CUDA C++ into PTX.
pub(crate) struct Frontend<'a> {
    compiler: Chosen<'a>,
    plan: &'a ModulePlan,
    session: &'a Session,
}

enum Chosen<'a> {
    Nvcc(Texts<'a>),
    Nvrtc(Nvrtc<'a>),
}

/// Runs `build` with the module's compiler.
pub(crate) fn with_frontend<T>(
    plan: &ModulePlan,
    session: &Session,
    build: impl Fn(&Frontend) -> Result<T>,
) -> Result<T> {
    let by_nvrtc = |why: &str| {
        session.note(&plan.name, format!("NVRTC, since {why}"));
        build(&Frontend { compiler: Chosen::Nvrtc(Nvrtc::new(plan, session)?), plan, session })
    };
    if plan.options.compiler == Compiler::Nvrtc {
        return by_nvrtc("it was asked for");
    }
    session.note(&plan.name, "nvcc".into());
    let may_fall_back = plan.options.compiler == Compiler::Auto;
    let (error, fault) = match session.host_compiler(plan.options.host_compiler.as_deref()) {
        Ok(host) => {
            let nvcc = Nvcc::new(plan, host, session)?;
            let frontend =
                Frontend { compiler: Chosen::Nvcc(Texts::new(nvcc.clone())), plan, session };
            let error = match build(&frontend) {
                Err(error) if error.is_refusal() => error,
                result => return result,
            };
            match nvcc.host_fault() {
                Some(fault) => (error.with_hint(&|_| Some(fault.clone())), fault),
                None => return Err(error),
            }
        }
        Err(error) => {
            let fault = error.to_string();
            (error, fault)
        }
    };
    if !may_fall_back {
        return Err(error);
    }
    let built = by_nvrtc("nvcc has no host compiler that it can use")
        .map_err(|refusal| Error::all([refusal, error]))?;
    session.warn(format!(
        "NVRTC compiled the kernels in place of nvcc. It has other standard headers and math overloads, \
         so their results can differ. To accept that, set `compiler(Compiler::Nvrtc)`. nvcc cannot run: {fault}"
    ));
    Ok(built)
}

impl<'a> Frontend<'a> {
    pub fn nvcc(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        let host = session.host_compiler(plan.options.host_compiler.as_deref())?;
        let compiler = Chosen::Nvcc(Texts::new(Nvcc::new(plan, host, session)?));
        Ok(Self { compiler, plan, session })
    }

    /// Everything but the target and the headers that its output depends on.
    pub fn key(&self, stage: &str) -> Key {
        let identity = match &self.compiler {
            Chosen::Nvcc(texts) => texts.nvcc.identity,
            Chosen::Nvrtc(nvrtc) => nvrtc.identity,
        };
        Key::new(stage).with_own_code().with(&(identity, &self.plan.instances))
    }

    /// The code for a target: PTX, or for a link-time optimised build a fatbin of IR.
    pub fn build(&self, arch: Arch) -> Result<Entry<Notes>> {
        let (plan, session) = (self.plan, self.session);
        let is_split = matches!(self.compiler, Chosen::Nvcc(_)) && split::is_wanted(plan);
        let compile = || {
            let entry = match &self.compiler {
                Chosen::Nvcc(texts) if is_split => split::compile(texts, arch)?,
                Chosen::Nvcc(texts) => texts.build(arch)?,
                Chosen::Nvrtc(nvrtc) => nvrtc.build(arch)?,
            };
            Ok((entry, self.reading(&[arch])?))
        };
        let key = self.key("code").with(&(arch, is_split));
        let (entry, inputs) = session.cache.tracked(key, || self.reread(&[arch]), compile)?;
        session.watch(&plan.name, &inputs);
        Ok(entry)
    }

    /// An unoptimised compile for its debug info, with this C++ appended.
    pub fn debug(&self, arch: Arch, probe: &str) -> Result<Entry<Notes>> {
        match &self.compiler {
            Chosen::Nvcc(texts) => texts.debug(arch, probe),
            Chosen::Nvrtc(nvrtc) => nvrtc.debug(arch, probe),
        }
    }

    /// What was read for these targets, each of which has been compiled or refused.
    pub fn reading(&self, archs: &[Arch]) -> Result<Reading> {
        let readings = archs.iter().map(|arch| match &self.compiler {
            Chosen::Nvcc(texts) => Ok(texts.get(*arch)?.reading.clone()),
            Chosen::Nvrtc(nvrtc) => nvrtc.reading(*arch),
        });
        let all = readings.reduce(|all, next| Ok(all?.and(next?)));
        all.unwrap_or_else(|| Err(Error::in_source(&self.plan.source.path, "it has no target")))
    }

    /// What would be read for these targets now. NVRTC cannot tell without compiling.
    pub fn reread(&self, archs: &[Arch]) -> Option<Reading> {
        self.texts(archs, Stage::Check)?;
        self.reading(archs).ok()
    }

    /// The digest of each target's preprocessed text, which only nvcc has.
    pub fn texts(&self, archs: &[Arch], stage: Stage) -> Option<Vec<Digest>> {
        let Chosen::Nvcc(texts) = &self.compiler else { return None };
        let digests = self
            .session
            .jobs
            .map(archs, |arch| Some(texts.get_as(*arch, stage).ok()?.reading.text));
        digests.into_iter().collect()
    }

    /// The text that the compiler parses for a target, or for NVRTC the source itself.
    pub fn text(&self, arch: Arch) -> Result<Arc<str>> {
        match &self.compiler {
            Chosen::Nvcc(texts) => Ok(texts.get(arch)?.for_reading()),
            Chosen::Nvrtc(_) => Ok(crate::formats::text(&self.plan.source.content).into()),
        }
    }

    /// What ptxas is given beyond the module's own options for it.
    pub fn ptxas_options(&self, arch: Arch) -> Result<Vec<String>> {
        match &self.compiler {
            Chosen::Nvcc(texts) => texts.nvcc.ptxas_options(arch),
            Chosen::Nvrtc(_) => Ok(super::ptxas::implied_options(self.plan)),
        }
    }
}
