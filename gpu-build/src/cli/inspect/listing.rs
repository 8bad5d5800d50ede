//! One kernel's PTX or machine code, with the lines of its source.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use formats::cubin;
use formats::ptx::items::{Items, Kind};
use jzon::object;
use model::binary::Format;
use model::error::{self, Result};
use model::text::list;
use services::env::Env;
use services::scratch::Scratch;
use services::{process, toolkit};

use super::super::Outcome;
use super::read::{Code, Module};

/// One line of a listing.
enum Line {
    Code(String),
    /// The code after it is from this line of this file.
    Place(String, usize),
}

/// Lists a kernel as a cubin's machine code or as PTX.
/// `modules` are those in `file`, with only the kernels and the target that were asked for.
pub(super) fn run(modules: &[Module], format: Format, file: &Path) -> Result<Outcome> {
    let code = only_code(modules, format).map_err(|problem| error::in_source(file, problem))?;
    let kernel = &code.kernels[0];
    let lines = match code.object.format {
        Format::Hsaco => disassemble_for_amd(&code.bytes, &kernel.symbol, file)?,
        Format::Cubin => disassemble(&code.bytes, &kernel.symbol, file)?,
        _ => of_ptx(&code.bytes, &kernel.symbol)
            .ok_or_else(|| error::in_source(file, "its PTX cannot be read"))?,
    };
    let mut text = format!("// {} for {}\n", kernel.name.escape_debug(), code.object);
    if !lines.iter().any(|line| matches!(line, Line::Place(..))) {
        text += "// To see its source lines here, build with `line_info(true)`.\n";
    }
    text += &with_source(lines);
    let facts = object! { kernel: kernel.name.as_str(), target: code.object.to_string(), code: text.as_str() };
    Ok(Outcome::new(text, facts))
}

/// The one object that is left, with its one kernel.
fn only_code(modules: &[Module], format: Format) -> Result<&Code, String> {
    let names = super::names(modules);
    if names.len() != 1 {
        return Err(format!("choose one kernel with `--kernel`:{}", super::lines(&names)));
    }
    let all = Vec::from_iter(
        modules.iter().flat_map(|module| &module.objects).filter(|code| !code.kernels.is_empty()),
    );
    let fits = |own: Format| own == format || (own, format) == (Format::Hsaco, Format::Cubin);
    let fitting = Vec::from_iter(all.iter().filter(|code| fits(code.object.format)));
    let targets = BTreeSet::from_iter(fitting.iter().map(|code| &code.object.target));
    match fitting.first() {
        Some(code) if targets.len() == 1 => Ok(code),
        Some(_) => Err(format!("choose one target with `--target`: {}", list(targets))),
        None => Err(format!(
            "it has no {} for that, but only {}. To embed both for a target, name it, as in GPU_BUILD_ARCHS=90",
            if format == Format::Cubin { "machine code" } else { "PTX" },
            list(all.iter().map(|code| &code.object))
        )),
    }
}

fn of_ptx(bytes: &[u8], symbol: &str) -> Option<Vec<Line>> {
    let text = String::from_utf8_lossy(bytes);
    let items = Items::read(text.trim_end_matches('\0').as_bytes())?;
    let place = |line: &str| {
        let mut numbers = line.trim().strip_prefix(".loc")?.split_whitespace();
        let number: u64 = numbers.next()?.parse().ok()?;
        let (_, file) = *items.files.iter().find(|(own, _)| *own == number)?;
        Some(Line::Place(file.to_owned(), numbers.next()?.parse().ok()?))
    };
    let kernel = items.of_kind(Kind::Kernel).find(|one| one.name == symbol && one.has_body())?;
    let lines = kernel.text.lines().filter(|line| !line.trim().is_empty());
    Some(lines.map(|line| place(line).unwrap_or_else(|| Line::Code(line.to_owned()))).collect())
}

fn disassemble(bytes: &[u8], symbol: &str, file: &Path) -> Result<Vec<Line>> {
    let kernels = cubin::parse(bytes).map_err(|problem| error::in_source(file, problem))?.kernels;
    let kernel = kernels.iter().find(|kernel| kernel.symbol == symbol);
    let index = kernel.map_or(0, |kernel| kernel.symbol_index).to_string();
    let scratch = Scratch::new(&std::env::temp_dir())?;
    let mut command = Command::new(nvdisasm(&Env::new()?)?);
    command.args(["--print-code", "--print-line-info", "--cuda-function-index", &index]);
    let finished = process::run(command.arg(scratch.write("code.cubin", bytes)?))?;
    if !finished.status.success() {
        let problem = format!(
            "nvdisasm cannot read it, and may be older than it: {}",
            finished.messages().trim()
        );
        return Err(error::in_source(file, problem));
    }
    let place = |line: &str| {
        let (file, rest) = line.trim().strip_prefix("//## File \"")?.split_once("\", line ")?;
        Some(Line::Place(file.to_owned(), rest.split(' ').next()?.parse().ok()?))
    };
    // All but labels and instructions is directives and comments.
    let is_code = |line: &str| {
        line.trim_start().starts_with("/*") || (line.ends_with(':') && !line.starts_with(".text"))
    };
    let text = String::from_utf8_lossy(&finished.stdout);
    let lines = text.lines().filter_map(|line| {
        place(line).or_else(|| is_code(line).then(|| Line::Code(line.to_owned())))
    });
    Ok(lines.collect())
}

fn disassemble_for_amd(bytes: &[u8], symbol: &str, file: &Path) -> Result<Vec<Line>> {
    const NAME: &str = "llvm-objdump";
    let env = Env::new()?;
    let mut names = (20..40).rev().map(|release| format!("{NAME}-{release}")).chain([NAME.into()]);
    let of_rocm =
        Path::new(&env.var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("llvm/bin");
    let of_rocm = || Some(services::env::executable(&of_rocm, NAME)).filter(|path| path.is_file());
    let program = names.find_map(|name| env.program(&name)).or_else(of_rocm).ok_or_else(|| {
        error::not_found(
            NAME,
            vec!["PATH, and ROCm's `llvm/bin`".into()],
            "Install LLVM's tools, as in Debian's `llvm-22`.",
        )
    })?;
    let scratch = Scratch::new(&std::env::temp_dir())?;
    let mut command = Command::new(program);
    command.args([
        "--line-numbers",
        "--no-show-raw-insn",
        &format!("--disassemble-symbols={symbol}"),
    ]);
    let finished = process::run(command.arg(scratch.write("code.hsaco", bytes)?))?;
    if !finished.status.success() {
        return Err(error::in_source(
            file,
            format!("{NAME} cannot read it: {}", finished.stderr.trim()),
        ));
    }
    let line = |line: &str| match line.strip_prefix("; ").and_then(|place| place.rsplit_once(':')) {
        Some((file, number)) => Some(Line::Place(file.to_owned(), number.parse().ok()?)),
        None => Some(Line::Code(format!("    {}", line.strip_prefix('\t')?))),
    };
    Ok(String::from_utf8_lossy(&finished.stdout).lines().filter_map(line).collect())
}

/// The toolkit's own, or else any other.
fn nvdisasm(env: &Env) -> Result<PathBuf> {
    const NAME: &str = "nvdisasm";
    let of_toolkit = toolkit::find(env, None, None).and_then(|toolkit| toolkit.program(NAME)).ok();
    let mut managed = toolkit::managed::roots(env)
        .into_iter()
        .map(|root| services::env::executable(&root.join("bin"), NAME));
    let found = of_toolkit.or_else(|| env.program(NAME));
    found.or_else(|| managed.find(|path| path.is_file())).ok_or_else(|| {
        let tried = vec!["the CUDA toolkit, PATH and the managed toolkits".to_owned()];
        error::not_found(NAME, tried, "Run `gpu-build toolkit install --with nvdisasm`.")
    })
}

/// Each place becomes a comment, with the text of that line if the file is here.
fn with_source(lines: Vec<Line>) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let mut sources = HashMap::new();
    let mut last = None;
    let mut text = String::new();
    for line in lines {
        match line {
            Line::Code(code) => text += &format!("{code}\n"),
            Line::Place(file, number) => {
                // Line 0 is for code that belongs to no line.
                let place = (file.clone(), number);
                if number == 0 || last.replace(place.clone()) == Some(place) {
                    continue;
                }
                let read = || services::files::read(file.as_ref()).unwrap_or_default();
                let source = sources
                    .entry(file.clone())
                    .or_insert_with(|| String::from_utf8_lossy(&read()).into_owned());
                let shown = model::paths::shorten(file.as_ref(), &here);
                let content = source.lines().nth(number - 1).unwrap_or_default().trim();
                text += &format!("// {}:{number}: {content}\n", shown.display());
            }
        }
    }
    text
}
