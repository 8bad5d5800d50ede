//! Runs NVRTC for PTX, in this process. It starts in milliseconds and needs no host compiler.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::Notes;
use super::nvcc::code_options;
use super::nvrtc_api::{HEAD, Program};
use crate::cache::{Digest, Entry, Key, Reading};
use crate::compile::diagnostics::{self, Said};
use crate::compile::reading::{HEADER_VARIABLES, Run};
use crate::compile::unit::{self, PROBE_FILE, kernel_pointer};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::formats::symbol::INSTANCE_PREFIX;
use crate::formats::{self, ptx_prune};
use crate::jobs::lock;
use crate::plan::{DebugInfo, ModulePlan};
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Arch, Target};
use crate::toolkit::libraries::Library;

/// nvcc's flags that have no effect on the device code that NVRTC accepts.
const NEEDLESS_FLAGS: [&str; 13] = [
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "--expt-relaxed-constexpr",
    "-expt-relaxed-constexpr",
    "--expt-extended-lambda",
    "-expt-extended-lambda",
    "--extended-lambda",
    "-extended-lambda",
    "--allow-unsupported-compiler",
    "-allow-unsupported-compiler",
    "-m64",
];

pub(super) struct Nvrtc<'a> {
    plan: &'a ModulePlan,
    session: &'a Session,
    /// Its built-in headers and functions, then NVRTC itself.
    libraries: &'a [PathBuf; 2],
    /// Where it searches for headers.
    folders: Vec<PathBuf>,
    options: Vec<String>,
    /// What the runs for each target have read.
    readings: Mutex<BTreeMap<Arch, Reading>>,
    pub identity: Digest,
}

impl<'a> Nvrtc<'a> {
    pub fn new(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        let env = &session.env;
        let own = &plan.options;
        let toolkit = session.toolkit()?;
        let (libraries, toolkit_folders) = toolkit.nvrtc()?;
        libraries.iter().for_each(|path| env.watch_file(path));
        let mut folders = own.includes.clone();
        folders.extend(HEADER_VARIABLES.into_iter().flat_map(|name| env.path_list(name)));
        folders.extend(own.system_includes.iter().chain(toolkit_folders).cloned());

        let mut options = vec![format!("--pre-include={HEAD}"), "--device-int128".into()];
        options.extend(own.summary().into_iter().filter(|option| !option.starts_with("-O")));
        options.extend(
            own.flags.iter().filter(|flag| !NEEDLESS_FLAGS.contains(&flag.as_str())).cloned(),
        );
        options.extend(folders.iter().map(|folder| format!("--include-path={}", folder.display())));
        let root = (own.debug != DebugInfo::None).then_some(&env.root);
        let identity = Key::new("nvrtc")
            .with_stamp(&libraries[1])
            .with(&(toolkit.identity, &options, &own.macros, &plan.seed, code_options(plan), root))
            .with(&(&plan.source.path, &plan.source.content))
            .digest();
        Ok(Self {
            plan,
            session,
            libraries,
            folders,
            options,
            readings: Mutex::default(),
            identity,
        })
    }

    pub fn build(&self, arch: Arch) -> Result<Entry<Notes>> {
        let plan = self.plan;
        let mut program = self.program(arch, code_options(plan));
        // `__FILE__` must not depend on where the output folder is. Debug info needs the true path.
        let below_out_dir = self.session.below_out_dir(&plan.source.path);
        if let Some(path) = below_out_dir.filter(|_| plan.options.debug == DebugInfo::None) {
            program.text.insert_str(0, &format!("#line 1 {:?}\n", Path::new("OUT_DIR").join(path)));
        }
        let (ptx, _, notes) = self.run(program, arch, Stage::Compile)?;
        Ok(Entry::new(notes, ptx_prune::without_unused_constants(ptx)))
    }

    pub fn debug(&self, arch: Arch, probe: &str) -> Result<Entry<Notes>> {
        let mut options = vec!["-G"];
        // A struct could depend on the macro, and a probe's warnings would look like its errors.
        options
            .extend((self.plan.options.debug != DebugInfo::Full).then_some("-U__CUDACC_DEBUG__"));
        options.extend((!probe.is_empty()).then_some("-w"));
        let mut program = self.program(arch, options);
        // Debug info leaves out an unused parameter that has this attribute.
        program.head += "#undef __grid_constant__\n#define __grid_constant__\n";
        program.text += &format!("\n#line 1 \"{PROBE_FILE}\"\n{probe}");
        let compiled = self.run(program, arch, Stage::Reflect);
        let (mut ptx, symbols, notes) =
            compiled.map_err(|error| error.with_hint(&broken_module_hint))?;
        // The variables that nvcc's text has, from which the instances' symbols are read.
        for (index, symbol) in symbols.iter().enumerate() {
            ptx.extend(format!("\n.global .u64 {INSTANCE_PREFIX}{index} = {symbol};\n").bytes());
        }
        Ok(Entry::new(notes, ptx_prune::without_unused_constants(ptx)))
    }

    pub fn reading(&self, arch: Arch) -> Result<Reading> {
        let problem = || Error::in_source(&self.plan.source.path, "NVRTC did not read it");
        lock(&self.readings).get(&arch).cloned().ok_or_else(problem)
    }

    fn program(&self, arch: Arch, more_options: Vec<impl Into<String>>) -> Program {
        let plan = self.plan;
        let mut options = self.options.clone();
        options.push(format!("--gpu-architecture=compute_{arch}"));
        options.extend(more_options.into_iter().map(Into::into));
        let instances = plan.instances.iter();
        Program {
            text: formats::text(&plan.source.content).trim_start_matches('\u{feff}').to_owned(),
            name: plan.source.path.display().to_string(),
            head: format!(
                "{}#include <math.h>\n#include <assert.h>\n{}",
                plan.options.macros.directives(),
                unit::head(plan)
            ),
            expressions: instances.map(|instance| kernel_pointer(&instance.expression)).collect(),
            options,
        }
    }

    /// The PTX, and the symbol of each instance.
    fn run(
        &self,
        mut program: Program,
        arch: Arch,
        stage: Stage,
    ) -> Result<(Vec<u8>, Vec<String>, Notes)> {
        let (plan, session) = (self.plan, self.session);
        let target = Target::Nvidia(arch);
        let cost = if stage == Stage::Compile { plan.cost() } else { unit::debug_cost(plan) };
        let compile = |scratch: &Scratch| {
            let started = SystemTime::now();
            Library::open(&self.libraries[0])?;
            let nvrtc = Library::open(&self.libraries[1])?;
            // The first keeps NVRTC's own cache from starting the GPU driver.
            for option in ["--no-cache".into(), format!("-frandom-seed=0x{}", plan.seed)] {
                program.add_if_known(option, nvrtc)?;
            }
            // NVRTC has no option for the files that it reads, but its front end can list them. If no
            // listing comes, the result is not cached.
            program
                .options
                .push(format!("-Xcudafe=--list={}", scratch.path().join("listing").display()));
            let outcome = program.compile(nvrtc)?;
            Ok((outcome, started, scratch.read("listing").unwrap_or_default()))
        };
        let ((compiled, log), started, listing) =
            session.job(plan.label(Some(&target)), stage, cost, compile)?;
        let toolkit = session.toolkit()?;
        let toolkit_roots: &[&Path] = &[&toolkit.home, &toolkit.root];
        let run = Run { started, text: &listing, folders: &self.folders, toolkit_roots };
        let reading = run.record(plan, session)?;

        let log = diagnostics::tidy(&log, Path::new(HEAD), &session.env.root);
        let mut said = Said::read(&log);
        let headers = reading.inputs.own.iter().filter(|path| **path != plan.source.path);
        said.warnings.extend(headers.filter_map(|path| warning_of_line_ends(path)));
        let mut readings = lock(&self.readings);
        let all = readings.remove(&arch).into_iter().fold(reading, Reading::and);
        readings.insert(arch, all);
        let (ptx, symbols) = compiled.ok_or_else(|| plan.failure(Some(&target), log, None))?;
        Ok((ptx, symbols, Notes::new(said, session)))
    }
}

fn broken_module_hint(output: &str) -> Option<String> {
    let hint = "before CUDA 12.8, NVRTC cannot make debug info, which launchers need, for a kernel that a \
                macro defines and that calls a function. Use nvcc, or a newer toolkit";
    output.contains("Broken module found").then(|| hint.into())
}

/// NVRTC reads headers itself, and takes a carriage return for no line end.
fn warning_of_line_ends(header: &Path) -> Option<String> {
    let text = std::fs::read(header).ok()?;
    let has_lone_cr =
        text.contains(&b'\r') && text.windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n');
    has_lone_cr.then(|| {
        format!(
            "{}: a line ends in CR alone, which NVRTC reads past. Save it with LF or CRLF",
            header.display()
        )
    })
}
