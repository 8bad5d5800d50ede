//! The newest PTX version that LLVM writes and ptxas reads. Both are asked.

use std::process::Command;

use formats::ptx;
use model::error::{Result, Verdict};
use services::jobs::Stage;
use services::process;

use super::llvm::Llvm;
use crate::context::Services;
use crate::unit::Unit;

/// Ten times the version, as LLVM's features have it: 84 is PTX 8.4.
type Tenths = u32;

/// Every LLVM and every toolkit that works has this one.
const OLDEST: Tenths = 84;

/// Returns the version as an LLVM feature, such as `+ptx84`.
/// Left to itself, LLVM takes the oldest version that
/// has the chip, and then refuses the instructions that came later.
pub(super) fn feature(unit: Unit, llvm: &dyn Llvm, services: Services) -> Result<String> {
    let toolkit = services.cuda()?;
    let key = llvm.identity().key("PTX version", services.cache).with(&toolkit.identity);
    services.cache.derived(key, || {
        services.runner.run(unit.job(None, Stage::Compile), |scratch| {
            // Before CUDA 13 ptxas has no option for this, but it says so when it refuses a file.
            scratch.write("future.ptx", ".version 99.9\n.target sm_75\n")?;
            let mut ptxas = Command::new(&toolkit.ptxas);
            let refusal =
                process::run(ptxas.current_dir(scratch.path()).arg("future.ptx"))?.messages();
            let Some(readable) = current_version(&refusal) else {
                let output = format!("ptxas did not say which PTX version it reads:\n{refusal}");
                let hint = "state the version yourself, as in `features(\"+ptx84\")`";
                return Err(unit.refusal(None, output).with_hint(hint));
            };
            let shared = (OLDEST..=readable).rev().find(|version| writes(llvm, *version));
            Ok(format!("+ptx{}", shared.unwrap_or(readable)))
        })
    })
}

/// Parses `Unsupported .version 99.9; current version is '8.4'`.
fn current_version(refusal: &str) -> Option<Tenths> {
    tenths(refusal.split_once("current version is '")?.1.split('\'').next()?)
}

fn tenths(version: &str) -> Option<Tenths> {
    version.replace('.', "").parse().ok()
}

/// LLVM's C API lists no features. It ignores one that it does not know, which the header shows.
fn writes(llvm: &dyn Llvm, version: Tenths) -> bool {
    let written = llvm.empty_ptx(&format!("+ptx{version}")).and_then(|text| ptx::header(&text));
    written.is_ok_and(|header| tenths(&header.version.to_string()) == Some(version))
}
