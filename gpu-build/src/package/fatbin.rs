//! Cubins and PTX become one compressed fatbin, by the fatbinary tool or by nvFatbin.

use std::ffi::{CStr, c_char, c_int};
use std::process::Command;

use super::Part;
use crate::cache::{Blob, Entry, Key};
use crate::compile::{self, diagnostics};
use crate::error::Result;
use crate::files::Scratch;
use crate::formats::ptx;
use crate::jobs::Cost;
use crate::plan::ModulePlan;
use crate::process;
use crate::report::Stage;
use crate::session::Session;
use crate::settings::Format;
use crate::toolkit::Toolkit;
use crate::toolkit::libraries::{CStrings, Handle, Library};

pub(super) fn make(plan: &ModulePlan, parts: &[&Part], session: &Session) -> Result<Blob> {
    let toolkit = session.toolkit()?;
    let library = plan
        .options
        .nvfatbin
        .then(|| toolkit.find_library("nvfatbin", "nvidia-nvfatbin"))
        .transpose()?;
    let (options, for_driver) = (compile::fatbinary_options(plan, toolkit), driver_options(parts));
    let contents: Vec<_> =
        parts.iter().map(|part| (&part.object.target, part.object.format, part.bytes)).collect();
    let key = library.iter().fold(Key::new("fatbin"), |key, path| key.with_stamp(path));
    let entry = session.cache.pure(
        key.with(&(toolkit.identity, &options, &for_driver, contents, &plan.name)),
        || {
            let cost = Cost(parts.iter().map(|part| part.bytes.len() as u64).sum::<u64>() / 8);
            let bytes =
                session.job(plan.label(None), Stage::Package, cost, |scratch| match &library {
                    Some(path) => {
                        in_process(Library::open(path)?, &plan.name, parts, &options, &for_driver)?
                            .map_err(|message| plan.failure(None, message, None))
                    }
                    None => with_tool(plan, toolkit, parts, &options, &for_driver, scratch),
                })?;
            Ok(Entry::new((), bytes))
        },
    )?;
    Ok(entry.blob)
}

/// The driver compiles the PTX with ptxas's options, as it does in a fatbin of nvcc's.
fn driver_options(parts: &[&Part]) -> String {
    let options = parts.iter().take(1).flat_map(|part| part.ptxas_options);
    let options = options.map(String::as_str).filter(|option| !compile::is_verbose(option));
    options.collect::<Vec<_>>().join(" ")
}

fn arch(part: &Part) -> String {
    part.object.target.nvidia().map(|arch| arch.to_string()).unwrap_or_default()
}

fn with_tool(
    plan: &ModulePlan,
    toolkit: &Toolkit,
    parts: &[&Part],
    options: &[String],
    for_driver: &str,
    scratch: &Scratch,
) -> Result<Vec<u8>> {
    let mut command = Command::new(&toolkit.fatbinary);
    command.current_dir(scratch.path()).arg("--create=out.fatbin").args(options);
    // For `gpu-build inspect` and cuobjdump. The tool would split it at a comma, and read quotes.
    command.arg(format!(
        "--ident={}",
        plan.name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_:-".contains(c), "_")
    ));
    command.args((!for_driver.is_empty()).then(|| format!("--cmdline={for_driver}")));
    for (index, part) in parts.iter().enumerate() {
        scratch.write(&format!("{index}.in"), &**part.bytes)?;
        let kind = if part.object.format == Format::Ptx { "ptx" } else { "elf" };
        command.arg(format!("--image3=kind={kind},sm={},file={index}.in", arch(part)));
    }
    let finished = process::run(&mut command)?;
    if !finished.status.success() {
        return Err(diagnostics::failure(
            plan,
            None,
            "fatbinary",
            &finished,
            finished.stderr.clone(),
            None,
        ));
    }
    scratch.read_code("out.fatbin")
}

/// The inner error is the library's refusal.
fn in_process(
    library: Library,
    name: &str,
    parts: &[&Part],
    options: &[String],
    for_driver: &str,
) -> Result<Result<Vec<u8>, String>> {
    type Text = *const c_char;
    let c_options = CStrings::new(options)?;
    // SAFETY: the types are those in nvFatbin.h, each buffer has the length given, the strings
    // outlive their calls, and the handle is used only while every step has succeeded.
    unsafe {
        let mut fatbin = library.owner("nvFatbinDestroy")?;
        let create = library
            .function::<unsafe extern "C" fn(*mut Handle, *const Text, usize) -> c_int>(
                "nvFatbinCreate",
            )?;
        let mut status = create(&mut fatbin.handle, c_options.as_ptr(), c_options.len());
        for part in parts {
            let strings = CStrings::new([&arch(part), name, for_driver])?;
            if status == 0 && part.object.format == Format::Ptx {
                let add = library.function::<unsafe extern "C" fn(
                    Handle,
                    *const u8,
                    usize,
                    Text,
                    Text,
                    Text,
                ) -> c_int>("nvFatbinAddPTX")?;
                let text = ptx::terminated(part.bytes);
                status = add(
                    fatbin.handle,
                    text.as_ptr(),
                    text.len(),
                    strings[0],
                    strings[1],
                    strings[2],
                );
            } else if status == 0 {
                let add = library.function::<unsafe extern "C" fn(
                    Handle,
                    *const u8,
                    usize,
                    Text,
                    Text,
                ) -> c_int>("nvFatbinAddCubin")?;
                status = add(
                    fatbin.handle,
                    part.bytes.as_ptr(),
                    part.bytes.len(),
                    strings[0],
                    strings[1],
                );
            }
        }
        let mut size = 0;
        if status == 0 {
            status =
                library.function::<unsafe extern "C" fn(Handle, *mut usize) -> c_int>(
                    "nvFatbinSize",
                )?(fatbin.handle, &mut size);
        }
        let mut bytes = vec![0; size];
        if status == 0 {
            status = library
                .function::<unsafe extern "C" fn(Handle, *mut u8) -> c_int>("nvFatbinGet")?(
                fatbin.handle,
                bytes.as_mut_ptr(),
            );
        }
        if status == 0 {
            return Ok(Ok(bytes));
        }
        let reason = library
            .function::<unsafe extern "C" fn(c_int) -> Text>("nvFatbinGetErrorString")?(
            status
        );
        let reason = if reason.is_null() { c"unknown error" } else { CStr::from_ptr(reason) };
        Ok(Err(format!("nvFatbin, given `{}`: {}", options.join(" "), reason.to_string_lossy())))
    }
}
