//! Each reader as a function of bytes, for property tests and fuzzing. None may panic or hang, and
//! what one accepts must survive the stages after it.

use std::path::Path;

use crate::binary::Binary;
use crate::formats::compact::{Compact, Numbering};
use crate::formats::dry_run::DryRun;
use crate::formats::preprocessed::Preprocessed;
use crate::formats::preprocessor::{self, Verbose};
use crate::formats::{
    command_line, cubin, declarations, fatbin, ir_metadata, mlir, ptx, ptx_join, ptx_prune, symbol,
};
use crate::interface::Interface;
use crate::{bundle, emit, plan, reflect};

/// It tells whether the input was accepted.
pub type Reader = fn(&[u8]) -> bool;

/// By name.
pub const READERS: [(&str, Reader); 10] = [
    ("ptx", read_ptx),
    ("debug-info", read_debug_info),
    ("commands", read_commands),
    ("targets", |bytes| plan::is_target_list(&String::from_utf8_lossy(bytes))),
    ("fatbin", read_fatbin),
    ("cubin", |bytes| cubin::length(bytes).is_some() & cubin::parse(bytes).is_ok()),
    ("bundle", read_bundle),
    ("preprocessed", read_preprocessed),
    ("ir", read_ir),
    ("symbol", read_symbol),
];

fn read_ptx(bytes: &[u8]) -> bool {
    if let Ok(clean) = ptx::clean(bytes) {
        assert!(clean.is_ascii() && !clean.contains(&0) && !clean.contains(&b'\r'));
    }
    let _ = (
        crate::formats::is_cut_short(bytes),
        ptx::header(bytes),
        ptx_join::join(&[bytes.to_vec().into(), bytes[..bytes.len() / 2].to_vec().into()]),
    );
    assert!(ptx_prune::without_unused_constants(bytes.to_vec()).len() <= bytes.len());
    ptx::parse(bytes).map(|ptx| generate(reflect::untyped_view(&ptx).into_interface())).is_ok()
}

/// Debug PTX as `debug-info` takes it: three parts, each after its length in four bytes.
#[must_use]
pub fn debug_info_input(debug_ptx: &[u8]) -> Vec<u8> {
    let (ptx, text) =
        (ptx::parse(debug_ptx).unwrap_or_default(), String::from_utf8_lossy(debug_ptx));
    let is_declaration =
        |line: &&str| line.starts_with(['.', '(', ')', '{', '}']) || line.starts_with("\t.param");
    let declarations = text
        .lines()
        .filter(is_declaration)
        .filter(|line| !line.starts_with(".b"))
        .collect::<Vec<_>>()
        .join("\n");
    let parts = [declarations.as_bytes(), &ptx.debug_abbrev, &ptx.debug_info];
    parts.iter().flat_map(|part| [&(part.len() as u32).to_le_bytes()[..], part].concat()).collect()
}

fn read_debug_info(mut bytes: &[u8]) -> bool {
    let mut part = || {
        let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
        bytes.split_off(..bytes.len().min(length as usize))
    };
    let (Some(text), Some(abbrev), Some(info)) = (part(), part(), part()) else { return false };
    let (abbrev, info) = (abbrev.to_vec(), info.to_vec());
    let ptx =
        ptx::parse(text).map(|ptx| ptx::Ptx { debug_abbrev: abbrev, debug_info: info, ..ptx });
    let view = ptx.ok().and_then(|ptx| reflect::debug_view(ptx, Path::new("k.cu")));
    view.map(|view| generate(view.into_interface())).is_some()
}

fn read_fatbin(bytes: &[u8]) -> bool {
    let Ok(entries) = fatbin::parse(bytes) else { return false };
    assert!(fatbin::length(bytes).is_some_and(|length| length <= bytes.len()));
    entries
        .iter()
        .all(|entry| cubin::parse(&entry.bytes).is_ok() || ptx::parse(&entry.bytes).is_ok())
}

/// The input is a manifest, and then after a NUL the images. It gets the header and checksum that
/// no mutation would get right.
fn read_bundle(bytes: &[u8]) -> bool {
    let _ = bundle::file::read(bytes);
    let length = bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len());
    let (manifest, images) = (&bytes[..length], bytes.get(length + 1..).unwrap_or_default());
    let file = [
        bundle::file::MAGIC,
        &1u32.to_le_bytes()[..],
        &(length as u64).to_le_bytes(),
        manifest,
        images,
    ];
    let bundle = bundle::file::read(&bundle::file::sealed(file.concat()));
    bundle.map(|bundle| assert_is_rust(&bundle.contents.modules)).is_ok()
}

/// What nvcc shows of its commands and its search, and the user's text that becomes flags.
fn read_commands(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let _ = (command_line::in_options_file(&text), command_line::in_variable(&text));
    let _ = (command_line::list(&text), Verbose::read(&text));
    DryRun::read(&text).ptxas_options().is_some()
}

fn read_preprocessed(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    preprocessor::files_entered(&text);
    preprocessor::tells_the_time(&text);
    preprocessor::possible_header_names(&text);
    declarations::functions_in_namespaces(&text);
    declarations::kernel_templates(&text);
    let Some(compact) = Compact::read(&text, Numbering::Dense) else { return false };
    compact.lines.restore(&text);
    let Some(source) = Preprocessed::read(compact.text.clone()) else { return false };
    assert_eq!(source.with_kernels(|_| true), compact.text);
    assert!(
        source.with_kernels(|_| false).len() + source.declarations().map(str::len).sum::<usize>()
            <= compact.text.len()
    );
    true
}

fn read_ir(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let _ = (mlir::binaries(&text), mlir::memref(&text), mlir::split_list(&text));
    !ir_metadata::parse(&text).1.is_empty() | !mlir::functions(&text).is_empty()
}

fn read_symbol(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    symbol::variable_path(&text);
    symbol::signature(&text).is_some()
}

fn generate(interface: Interface) {
    let (path, source) = (vec!["k".into()], "k.cu".into());
    let (formats, section, requirement, toolkit, package) = Default::default();
    assert_is_rust(&[Binary {
        path,
        source,
        formats,
        section,
        requirement,
        toolkit,
        interface,
        package,
    }]);
}

/// Names may clash or nest too deeply, but what is generated always parses.
fn assert_is_rust(modules: &[Binary]) {
    if let Err(error) = emit::check(modules) {
        assert!(!error.to_string().contains("it is not Rust"), "{error}");
    }
}
