//! The object file of a library's source, which holds host code and a fatbin. It is made in stages where
//! that is possible, and otherwise by one run of nvcc.

mod arguments;
mod commands;
mod declarations;
pub(crate) mod device_link;
mod host;
pub(crate) mod host_link;
mod overloads;
mod staged;
mod whole;

use std::sync::{Mutex, OnceLock};

use formats::dry_run::DryRun;
use formats::host_object::{self, may_have_c_functions};
use model::error::{self, Error, Result, Verdict};
use model::inputs::Inputs;
use model::library::Declarations;
use model::plan::Dialect;
use model::target::{Arch, Code, Target};
use services::cache::{Entry, Key, Reading};
use services::jobs::Stage;
use services::lock;

use super::driver::Nvcc;
use super::shortcuts::compact::Text;
use super::shortcuts::{Output, Shortcut, Shortcuts};
use crate::backend::messages::{self, Diagnostics};
use overloads::Overload;
use staged::Staged;
use whole::Whole;

/// What is known of an object file besides its bytes.
pub(crate) struct Facts {
    pub diagnostics: Diagnostics,
    pub overloads: Vec<Overload>,
}

model::codec!(struct Facts { diagnostics, overloads });

/// One source of a library.
pub(crate) struct Object<'a> {
    nvcc: &'a Nvcc<'a>,
    shortcuts: Shortcuts,
    whole: Whole<'a>,
    /// `None` inside if nvcc must run whole.
    staged: OnceLock<Option<Staged>>,
    /// What the source would read now, once the cache has had to ask.
    reread: OnceLock<Option<Reading>>,
    /// The declarations from a compile in this build, which had done most of the work for them.
    described: Mutex<Option<(Declarations, Reading)>>,
}

impl<'a> Object<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>, targets: Vec<(Arch, Code)>) -> Result<Self> {
        let shortcuts = Shortcuts::decide(nvcc, Output::Object)?;
        Ok(Self {
            nvcc,
            whole: Whole::new(nvcc, targets, shortcuts.plain.is_some())?,
            shortcuts,
            staged: OnceLock::new(),
            reread: OnceLock::new(),
            described: Mutex::default(),
        })
    }

    /// Gives the object file, and the files that were read. `library` is for messages.
    pub fn build(&self, library: &str) -> Result<(Entry<Facts>, Inputs)> {
        let compile = || {
            if let Some(staged) = self.staged(Stage::Preprocess) {
                match staged.object(self.nvcc, &self.shortcuts) {
                    // Whole nvcc may succeed, and its errors are clearer.
                    Err(error) if error.is_refusal() => {}
                    object => {
                        return Ok((
                            self.check(object?, &staged.host_text)?,
                            staged.reading.clone(),
                        ));
                    }
                }
            }
            let compiled = self.whole.compile().map_err(|error| self.explain(error, library))?;
            *lock(&self.described) =
                compiled.declarations.map(|all| (all, compiled.reading.clone()));
            Ok((self.check(compiled.object, &compiled.host_text)?, compiled.reading))
        };
        self.nvcc.services.cache.tracked(self.key("object"), &|| self.reread(), &compile)
    }

    /// Looks at an object that has just been compiled from this text.
    fn check(&self, object: Entry<Diagnostics>, host_text: &Text) -> Result<Entry<Facts>> {
        if host_object::lacks_machine_code(&object.blob) {
            let problem = "with `-flto` the host compiler leaves no machine code, and rustc's linker cannot \
                           make it. Remove that flag";
            return Err(error::in_source(&self.nvcc.unit.source.path, problem));
        }
        let overloads = overloads::find(self.nvcc, &object.blob, host_text);
        Ok(Entry { facts: Facts { diagnostics: object.facts, overloads }, blob: object.blob })
    }

    /// Gives the C functions that it defines, and the files that were read. Its `object`, if there is
    /// one, may show that there are none.
    pub fn declarations(&self, object: Option<&[u8]>) -> Result<(Declarations, Inputs)> {
        if !self.nvcc.unit.options.has_launchers {
            return Ok(Default::default());
        }
        if object.is_some_and(|object| !may_have_c_functions(object)) {
            return Ok(Default::default());
        }
        let compute = || {
            let described = lock(&self.described).take();
            let (declarations, reading) = match (described, self.staged(Stage::Preprocess)) {
                (Some(described), _) => described,
                (None, Some(staged)) => (staged.declarations(self.nvcc)?, staged.reading.clone()),
                (None, None) => self.whole.describe()?,
            };
            Ok((Entry::new(declarations, Vec::new()), reading))
        };
        let cache = self.nvcc.services.cache;
        let (entry, inputs) =
            cache.tracked(self.key("declarations"), &|| self.reread(), &compute)?;
        Ok((entry.facts, inputs))
    }

    /// The report's lines on its route and its shortcuts.
    pub fn report(&self) -> Vec<String> {
        self.shortcuts.report(self.nvcc)
    }

    fn key(&self, kind: &str) -> Key {
        let key = self.nvcc.services.cache.with_own_code(Key::new(kind)).with(&self.nvcc.identity);
        let key = key.with(&self.whole.options).with(&self.whole.targets);
        key.with(&self.shortcuts.digest()).with(&self.nvcc.unit.options.split)
    }

    /// Preprocesses the source for the stages, if it may take them. The report calls those runs `stage`.
    fn staged(&self, stage: Stage) -> Option<&Staged> {
        let preprocess = || {
            let failed = |_| "the preprocessor failed";
            let scratch = self.nvcc.services.runner.scratch().map_err(failed)?;
            let dry_run = self.whole.dry_run(&scratch).map_err(failed)?;
            Staged::new(self.nvcc, &self.shortcuts, &DryRun::read(&dry_run), &scratch, stage)
                .map_err(failed)?
        };
        self.staged.get_or_init(|| self.shortcuts.attempt(Shortcut::Steps, preprocess)).as_ref()
    }

    fn reread(&self) -> Option<Reading> {
        if let Some(staged) = self.staged(Stage::Check) {
            return Some(staged.reading.clone());
        }
        self.reread.get_or_init(|| self.whole.preprocess(Stage::Check).ok()?).clone()
    }

    /// nvcc compiles all targets in one run, and does not say which of them it refused. So each is
    /// tried alone.
    fn explain(&self, error: Error, library: &str) -> Error {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let Some(output) = error.refusal_output() else { return error };
        if let Some(fault) = self.nvcc.host_fault() {
            return error.with_hint(fault);
        }
        if self.nvcc.dialect != Dialect::Cuda {
            return error;
        }
        let targets = &self.whole.targets;
        let compiles = |target: &(Arch, Code)| {
            targets.len() > 1
                && Whole { targets: vec![*target], ..self.whole.clone() }.compile().is_ok()
        };
        let mut working = Vec::new();
        let mut failing = Vec::new();
        for (&(arch, _), works) in targets.iter().zip(services.runner.jobs.map(targets, &compiles))
        {
            if works {
                working.push(arch);
            } else {
                failing.push(Target::Nvidia(arch).to_string());
            }
        }
        if failing.is_empty() {
            return error;
        }
        let path = &unit.source.path;
        let call = |setter: &str| format!(".library({library:?}, |l| l.file({path:?}).{setter})");
        error::refusal(path, failing, output.to_owned())
            .with_hint_from(&|output| messages::target_hint(unit.targets, output, &working, &call))
    }
}
