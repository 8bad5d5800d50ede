//! Runs NVRTC for PTX, in this process. It starts in milliseconds and needs no host compiler.

use std::path::{Path, PathBuf};

use super::nvrtc_api::{HEAD, Program};
use super::{Notes, includes, std_headers};
use crate::cache::{Digest, Entry, Inputs, Key};
use crate::compile::unit::{self, Purpose, Unit, kernel_pointer};
use crate::compile::{HEADER_VARIABLES, diagnostics};
use crate::error::Result;
use crate::formats::symbol::INSTANCE_PREFIX;
use crate::formats::{self, ptx_prune};
use crate::plan::{DebugInfo, ModulePlan};
use crate::session::Session;
use crate::target::Target;
use crate::toolkit::Release;
use crate::toolkit::libraries::Library;

/// The oldest release whose NVRTC is chosen unasked. Before it, names cannot be seeded.
pub(super) const FIRST_AUTOMATIC: Release = Release { major: 13, minor: 0 };

/// What lets a source tell the compilers apart, or is laid out differently by them.
const SIGNS_OF_DIFFERENCE: [&str; 19] = [
    "__CUDACC_RTC__",
    "__NVCC__",
    "__GNUC__",
    "__GNUG__",
    "__clang__",
    "_MSC_VER",
    "_WIN32",
    "_WIN64",
    "__linux",
    "__unix",
    "__x86_64",
    "__aarch64",
    "__LP64__",
    "__SIZEOF_",
    "__BYTE_ORDER",
    "__has_include",
    "no_unique_address",
    "<cub/",
    "<thrust/",
];

/// nvcc's flags that NVRTC takes too, and those that have no effect on device code which it accepts.
const SHARED_FLAGS: [&str; 7] = [
    "--fmad=",
    "--prec-div=",
    "--prec-sqrt=",
    "-prec-div=",
    "-prec-sqrt=",
    "--restrict",
    "--extra-device-vectorization",
];
const NEEDLESS_FLAGS: [&str; 7] = [
    "-O2",
    "-O3",
    "--expt-relaxed-constexpr",
    "-expt-relaxed-constexpr",
    "--expt-extended-lambda",
    "--extended-lambda",
    "-m64",
];

/// The notes, or the log of a refusal.
type Verdict = Result<Notes, String>;

pub(super) struct Nvrtc<'a> {
    plan: &'a ModulePlan,
    session: &'a Session,
    /// Its built-in headers and functions, then NVRTC itself.
    libraries: [PathBuf; 2],
    options: Vec<String>,
    inputs: Inputs,
    computed_include_in: Option<PathBuf>,
    pub identity: Digest,
}

impl<'a> Nvrtc<'a> {
    pub fn new(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        let (toolkit, own) = (session.toolkit()?, &plan.options);
        let (libraries, toolkit_folders) = toolkit.nvrtc()?;
        libraries.iter().for_each(|path| session.env.watch_file(path));
        let folders: Vec<_> = own
            .includes
            .iter()
            .cloned()
            .chain(HEADER_VARIABLES.into_iter().flat_map(|name| session.env.path_list(name)))
            .collect();
        let mut options = vec![format!("--pre-include={HEAD}"), "--device-int128".into()];
        options.extend(own.summary().into_iter().filter(|option| !option.starts_with("-O")));
        if toolkit.release >= FIRST_AUTOMATIC {
            // Its own cache would start the GPU driver.
            options.extend(["--no-cache".into(), format!("-frandom-seed=0x{}", plan.seed)]);
        }
        options.extend(
            own.flags.iter().filter(|flag| !NEEDLESS_FLAGS.contains(&flag.as_str())).cloned(),
        );
        options.extend(
            folders
                .iter()
                .chain(toolkit_folders)
                .map(|folder| format!("--include-path={}", folder.display())),
        );

        let scan = includes::scan(&plan.source.path, &folders, toolkit_folders);
        let mut inputs = unit::inputs(scan.files, &[&toolkit.home, &toolkit.root], plan, session)?;
        inputs.optional.extend(scan.names);
        let mut identity = Key::new("nvrtc").with_own_code().with_stamp(&libraries[1]).with(&(
            &options,
            &plan.source.path,
            &plan.source.content,
            // A header that is saved between the scan and the compile may include another.
            &inputs.own,
            own.debug,
        ));
        identity = identity.with(&std_headers::names().map(std_headers::text).collect::<Vec<_>>());
        // What a macro includes is not known, so such a result must never be used again.
        if scan.computed_in.is_some() {
            identity = identity.with(&std::time::SystemTime::now());
        }
        let identity =
            identity.with(&(own.debug != DebugInfo::None).then_some(&session.env.root)).digest();
        Ok(Self {
            plan,
            session,
            libraries: libraries.clone(),
            options,
            inputs,
            computed_include_in: scan.computed_in,
            identity,
        })
    }

    /// Why it might not build the program that nvcc would.
    pub fn objection(&self) -> Option<String> {
        let options = &self.plan.options;
        let is_known = |flag: &&String| {
            NEEDLESS_FLAGS.contains(&flag.as_str())
                || SHARED_FLAGS.iter().any(|known| flag.starts_with(known))
        };
        let shadowed = || {
            self.inputs
                .own
                .iter()
                .find(|path| std_headers::names().any(|name| path.ends_with(name)))
        };
        options
            .flags
            .iter()
            .find(|flag| !is_known(flag))
            .map(|flag| format!("{flag} is its flag"))
            .or_else(|| {
                options
                    .opt_level
                    .filter(|level| *level < 3)
                    .map(|_| "NVRTC has no optimisation levels".into())
            })
            .or_else(|| {
                self.computed_include_in
                    .as_ref()
                    .map(|path| format!("{} includes through a macro", path.display()))
            })
            .or_else(|| {
                shadowed().map(|path| format!("{} has a standard header's name", path.display()))
            })
            .or_else(|| {
                // NVRTC would read on past it, inside a comment.
                let has_lone_cr = |path: &&PathBuf| {
                    let text = std::fs::read(path).unwrap_or_default();
                    text.contains(&b'\r')
                        && text.windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n')
                };
                let header = self.headers().find(has_lone_cr);
                header.map(|path| format!("{} has a line that ends in CR alone", path.display()))
            })
            .or_else(|| {
                self.first_use(&SIGNS_OF_DIFFERENCE)
                    .map(|(path, word)| format!("{} uses {word}", path.display()))
            })
    }

    fn headers(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.own.iter().filter(|path| **path != self.plan.source.path)
    }

    /// The first of the user's files that has one of the words, starting with the source.
    pub fn first_use<'w>(&self, words: &[&'w str]) -> Option<(&PathBuf, &'w str)> {
        [&self.plan.source.path].into_iter().chain(self.headers()).find_map(|path| {
            let text = std::fs::read(path).ok()?;
            let text = String::from_utf8_lossy(&text);
            Some((path, *words.iter().find(|word| text.contains(*word))?))
        })
    }

    /// Whether it is worth trying without the built-in declarations of textures, surfaces and the
    /// runtime, which are a third of a small source's time.
    fn is_minimal(&self) -> bool {
        self.session.toolkit().is_ok_and(|toolkit| toolkit.release >= FIRST_AUTOMATIC)
            && self.inputs.system.is_empty()
            && self.first_use(&["cuda", "CUDA", "<<<"]).is_none()
    }

    pub fn run(&self, unit: &Unit) -> Result<(Entry<Verdict>, Inputs)> {
        let (plan, target) = (self.plan, Target::Nvidia(unit.arch));
        let mut options =
            [&self.options[..], &[format!("--gpu-architecture=compute_{}", unit.arch)]].concat();
        options.extend(unit.debug_flags().iter().map(|flag| flag.to_string()));
        let source = formats::text(&plan.source.content);
        // `__FILE__` must not depend on where the output folder is. Debug info needs the true path.
        let is_plain_build =
            matches!(unit.purpose, Purpose::Build) && plan.options.debug == DebugInfo::None;
        let below_out_dir =
            self.session.below_out_dir(&plan.source.path).filter(|_| is_plain_build);
        let renaming = below_out_dir
            .map(|path| format!("#line 1 {:?}\n", Path::new("OUT_DIR").join(path)))
            .unwrap_or_default();
        let text = format!("{renaming}{}\n{}", source.trim_start_matches('\u{feff}'), unit.probe());
        // As nvcc's preprocessor spells it, for `__FILE__`.
        let name = Path::new(".").join(&plan.source.path).display().to_string();
        let expressions =
            plan.instances.iter().map(|instance| kernel_pointer(&instance.expression));
        let program = Program {
            text,
            name,
            head: format!("#include <math.h>\n{}", unit.head()),
            expressions: expressions.collect(),
            options,
        };
        let compile = |_: &_| {
            Library::open(&self.libraries[0])?;
            let nvrtc = Library::open(&self.libraries[1])?;
            match self
                .is_minimal()
                .then(|| program.compile(nvrtc, Some("--minimal")))
                .transpose()?
            {
                Some(success @ (Some(_), _)) => Ok(success),
                _ => program.compile(nvrtc, None),
            }
        };
        let (output, log) =
            self.session.job(plan.label(Some(&target)), unit.stage(), unit.cost(), compile)?;
        let log = diagnostics::tidy(&log, Path::new(HEAD), &self.session.env.root);
        let entry = match output {
            None => Entry::new(Err(log), []),
            Some((mut ptx, symbols)) => {
                // The variables that nvcc's unit has, from which the instances' symbols are read.
                for (index, symbol) in
                    symbols.iter().enumerate().filter(|_| !matches!(unit.purpose, Purpose::Build))
                {
                    ptx.extend(
                        format!("\n.global .u64 {INSTANCE_PREFIX}{index} = {symbol};\n").bytes(),
                    );
                }
                let notes = Notes::new(diagnostics::warnings(&log), self.session);
                Entry::new(Ok(notes), ptx_prune::without_unused_constants(ptx))
            }
        };
        Ok((entry, self.inputs.clone()))
    }
}
