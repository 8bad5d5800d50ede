//! Times kernel builds beside cudaforge and plain nvcc. Arguments choose rows.
//!
//! Each tool runs in a process of its own, pinned to the row's cores, with an empty cache unless stated.

mod candle;
mod generated;
mod heavy;
mod inference;
#[expect(dead_code, reason = "the tests use the rest")]
mod machine_code;
mod measure;
mod report;
mod rust;
mod tools;

use std::fs;
use std::path::Path;

use measure::Bench;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

type Row = fn(&Bench) -> Result;

const ROWS: [(&str, Row); 15] = [
    ("small", generated::small),
    ("scaling", generated::scaling),
    ("cubins", candle::cubins),
    ("edits", candle::edits),
    ("portable", candle::default_list),
    ("debug", candle::debug_edits),
    ("wide", candle::wide),
    ("fatbins", candle::fatbins),
    ("inference", inference::one_target),
    ("targets", inference::six_targets),
    ("slowest", inference::slowest),
    ("library", inference::library),
    ("capped", heavy::capped),
    ("rust", rust::edits),
    ("shared", inference::shared),
];

fn main() -> Result {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, tool] = &args[..]
        && flag == "--tool"
    {
        return tools::run(tool);
    }
    let bench = Bench::new()?;
    let is_wanted = |name: &str| args.is_empty() || args.iter().any(|arg| arg == name);
    for (_, row) in ROWS.iter().filter(|(name, _)| is_wanted(name)) {
        row(&bench)?;
    }
    for corpus in heavy::CORPORA.iter().filter(|one| is_wanted(one.name) || is_wanted("heavy")) {
        corpus.measure(&bench)?;
    }
    Ok(())
}

fn edit(file: &Path, change: impl Fn(&str) -> String) -> Result {
    let before = fs::read_to_string(file)?;
    let after = change(&before);
    if after == before {
        Err("the edit changed nothing".into())
    } else {
        Ok(fs::write(file, after)?)
    }
}

/// Puts a statement at the start of the body of the kernel whose name and `(` these are.
fn edit_kernel(file: &Path, kernel: &str, statement: &str) -> Result {
    edit(file, |text| {
        let (before, rest) = text.split_at(text.find(kernel).unwrap_or(text.len()));
        format!("{before}{}", rest.replacen('{', &format!("{{ {statement}"), 1))
    })
}

fn add_comment(file: &Path) -> Result {
    edit(file, |text| format!("// A comment.\n{text}"))
}
