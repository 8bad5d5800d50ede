//! Has the host compiler describe the functions of one source.
//!
//! nvcc's last step compiles the host code. That step is run again here with debug info, into a file
//! of its own, so the object that is linked stays exactly what nvcc makes.

use std::fs;

use formats::compact::Places;
use formats::dry_run::{self, DryRun};
use formats::host_object;
use model::error::{self, Error, Result, Verdict};
use model::inputs::Inputs;
use model::library::Declarations;
use model::plan::Dialect;
use reflect::Files;
use services::files;
use services::scratch::Scratch;

use super::arguments::OUTPUT;
use crate::backend::nvcc::Nvcc;

const DESCRIBED: &str = "described.o";

/// These come last, and so undo any of the user's flags that would hide the debug info.
pub(super) const FOR_DEBUG_INFO: &str =
    "-g2 -gdwarf-4 -gz=none -gno-split-dwarf -fno-debug-types-section -fno-lto -fpermissive -w";

/// gcc's debug info does not show a function's calling convention. With these, a source that gives
/// any function Microsoft's does not compile.
const AGAINST_OTHER_CONVENTIONS: &str = "-Dms_abi=@ -D__ms_abi__=@";
/// These change the convention of every function.
const CONVENTION_FLAGS: [&str; 2] = ["-mabi=ms", "-fpcc-struct-return"];

/// Whether each function of a source is called as C's are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Convention {
    C,
    Unknown,
}

/// Has `compile` describe a source, with the further flags that it is given.
pub(super) fn compile_described<T>(
    arguments: &[String],
    compile: &dyn Fn(&str) -> Result<T>,
) -> Result<(T, Convention)> {
    let has_flag = arguments.iter().any(|one| CONVENTION_FLAGS.contains(&one.as_str()));
    let plain = if has_flag { Convention::Unknown } else { Convention::C };
    // No level of optimisation is fastest, but some intrinsics need one, and a macro may show it.
    let level = if arguments.iter().any(|one| one.ends_with(".cudafe1.cpp")) { "-O0" } else { "" };
    let mut attempts = vec![
        (format!("{AGAINST_OTHER_CONVENTIONS} {level}"), plain),
        (AGAINST_OTHER_CONVENTIONS.to_owned(), plain),
    ];
    attempts.truncate(if level.is_empty() { 1 } else { 2 });
    for (flags, convention) in attempts {
        match compile(&flags) {
            Err(error) if error.is_refusal() => {}
            result => return Ok((result?, convention)),
        }
    }
    Ok((compile("")?, Convention::Unknown))
}

/// How far nvcc's steps have been run in a scratch folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    Preprocessed,
    Compiled,
}

/// `steps` are those that nvcc would run in this folder, and `inputs` what they read.
pub(super) fn describe(
    nvcc: &Nvcc,
    steps: &DryRun,
    progress: Progress,
    inputs: &Inputs,
    scratch: &Scratch,
) -> Result<Declarations> {
    let root = &nvcc.services.env.root;
    let run = |command: String| {
        nvcc.check(&nvcc.run_shown(steps, &[command], root, scratch)?, None).map(drop)
    };
    let missing = |step: &str| problem(nvcc, &format!("`nvcc --dryrun` shows no {step}"));
    let last = steps.commands.iter().rfind(|line| line.contains(OUTPUT));
    let (before, after) =
        last.and_then(|line| line.rsplit_once(OUTPUT)).ok_or_else(|| missing("host compile"))?;
    let compile = format!("{before}{DESCRIBED}{after} {FOR_DEBUG_INFO}");

    if nvcc.dialect == Dialect::Cuda {
        let front_end = steps.command_of("cudafe++").ok_or_else(|| missing("front end"))?;
        if progress == Progress::Preprocessed {
            run(front_end.to_owned())?;
        }
        // The stub defines a host function for each kernel, and holds all the device code.
        let words = dry_run::words(front_end);
        let stub = words.iter().skip_while(|word| *word != "--stub_file_name").nth(1);
        files::write(&scratch.path().join(stub.ok_or_else(|| missing("stub"))?), b"")?;
    }
    let ((), convention) =
        compile_described(&dry_run::words(&compile), &|flags| run(format!("{compile} {flags}")))?;
    let object = files::read(&scratch.path().join(DESCRIBED))?;
    read(nvcc, &object, convention, &Places::default(), inputs)
}

/// From an object that has debug info. `places` are those of the text that it was compiled from.
pub(super) fn read(
    nvcc: &Nvcc,
    object: &[u8],
    convention: Convention,
    places: &Places,
    inputs: &Inputs,
) -> Result<Declarations> {
    let object = host_object::parse(object)
        .map_err(|cause| problem(nvcc, &format!("its host object cannot be read: {cause}")))?;
    let files = Files { root: &nvcc.services.env.root, inputs, read: &|path| fs::read(path).ok() };
    let mut declarations = reflect::host::read(object, places, files);
    if convention == Convention::Unknown {
        let reason = "its source uses another calling convention than C's, and debug info does not say \
                      for which functions. Move those to a source of their own";
        let functions = std::mem::take(&mut declarations.functions).into_iter();
        declarations.omissions.extend(functions.map(|function| (function.name, reason.to_owned())));
        declarations.types.clear();
    }
    Ok(declarations)
}

fn problem(nvcc: &Nvcc, text: &str) -> Error {
    error::in_source(&nvcc.unit.source.path, text)
}

/// Only Linux's compilers write ELF and DWARF.
pub(super) fn check_host(nvcc: &Nvcc) -> Result<()> {
    if !nvcc.services.env.target_triple().contains("windows") {
        return Ok(());
    }
    let text = "MSVC's debug info cannot be read. Declare its functions by hand, or leave them out \
                with `cfg(windows)`";
    Err(problem(nvcc, text))
}
