//! Questions that nvcc answers by compiling an empty source.

use std::process::Command;

use model::error::{Result, Verdict, gather};
use model::macros::Macro;
use model::plan::Dialect;
use services::cache::Key;
use services::jobs::Stage;
use services::scratch::Scratch;
use services::toolkit::host;

use super::Nvcc;

impl Nvcc<'_> {
    /// For each macro, whether it breaks the header that nvcc reads before every source, as `T=float`
    /// breaks its templates. nvcc would refuse such a macro, so it is defined after that header.
    pub(super) fn macros_that_clash(&self) -> Result<Vec<bool>> {
        let macros: Vec<_> = self.unit.options.macros.iter().collect();
        let none = vec![false; macros.len()];
        if macros.is_empty() || self.dialect != Dialect::Cuda {
            return Ok(none);
        }
        let key = Key::new("clashes").with(&self.tools).with(&self.unit.options.macros);
        let clashes = self.services.cache.derived(key, || {
            if !is_refused(self.try_macros(&macros))? {
                return Ok(none.clone());
            }
            // If the macros are not the cause, there is nothing to remember.
            self.try_macros(&[])?;
            let jobs = self.services.runner.jobs;
            gather(jobs.map(&macros, &|item| is_refused(self.try_macros(&[*item]))))
        });
        match clashes {
            // The compile of the source will be refused too, and words that best.
            Err(error) if error.is_refusal() => Ok(none),
            other => other,
        }
    }

    /// What to say if nvcc refuses even an empty source, with the user's options and without them.
    /// Then the fault is neither the source's nor a flag's.
    pub fn host_fault(&self) -> Option<String> {
        let refuses = |kind: &str, command: &dyn Fn(&Scratch) -> Result<Command>| {
            let key = Key::new(kind).with(&self.tools);
            let result = self.services.cache.derived(key, || self.try_empty_source(command));
            result.is_err_and(|error| error.is_refusal())
        };
        let is_unfit = refuses("fit host", &|scratch| self.bare_command(scratch))
            && refuses("fit host with options", &|scratch| self.command(scratch));
        is_unfit.then(|| {
            format!(
                "the host compiler {} or its C library does not work with CUDA {}. Install g++, or set NVCC_CCBIN to a C++ compiler that does, such as an older g++",
                host::describe(&self.host.program),
                self.toolkit.release
            )
        })
    }

    fn try_macros(&self, macros: &[Macro]) -> Result<()> {
        let mut arguments = self.arguments.clone();
        for item in macros {
            arguments.add_macro(*item);
        }
        self.try_empty_source(&|scratch| {
            let mut command = self.command(scratch)?;
            command.args(arguments.for_preprocessor(Dialect::Cuda, scratch)?);
            Ok(command)
        })
    }

    fn try_empty_source(&self, command: &dyn Fn(&Scratch) -> Result<Command>) -> Result<()> {
        self.services.runner.run(self.unit.job(None, Stage::Preprocess), |scratch| {
            let mut command = command(scratch)?;
            command.args(["-ptx", "-Wno-deprecated-gpu-targets"]);
            command.arg(scratch.write("empty.cu", "")?);
            command.arg("-o").arg(scratch.path().join("empty.ptx"));
            self.check(&self.run(&mut command, scratch)?, None)?;
            Ok(())
        })
    }
}

/// A breakdown is no answer, and stays an error.
fn is_refused(trial: Result<()>) -> Result<bool> {
    match trial {
        Ok(()) => Ok(false),
        Err(error) if error.is_refusal() => Ok(true),
        Err(error) => Err(error),
    }
}
