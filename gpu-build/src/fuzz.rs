//! Each reader as a function of bytes, for property tests and fuzzing. None may panic or hang, and
//! what one accepts must survive the stages after it.

use std::path::Path;

use compile::readers::{self, Definitions, FrontEndRun, Lowered, Share};
use emit::{Generator, Style};
use formats::cpp::compact::Compact;
use formats::cpp::places::Places;
use formats::cpp::{declarations, marker};
use formats::dry_run::DryRun;
use formats::preprocessor::{self, Verbose};
use formats::{
    command_line, cubin, dwarf, fatbin, ir_metadata, mlir, ptx, rust_layout, rust_names, symbol,
};
use model::binary::Binary;
use model::contract::Contract;
use model::generic::Hints;
use model::inputs::Inputs;
use model::interface::{Interface, Kernel};
use model::library::Declarations;
use model::types::{Access, Type};
use reflect::view::DebugUnit;
use reflect::{Files, View, probe};

use crate::{bundle, plan};

/// It tells whether the input was accepted.
pub type Reader = fn(&[u8]) -> bool;

/// By name.
pub const READERS: [(&str, Reader); 15] = [
    ("ptx", read_ptx),
    ("debug-info", read_debug_info),
    ("commands", read_commands),
    ("targets", |bytes| plan::parse_target_list(&String::from_utf8_lossy(bytes)).is_ok()),
    ("fatbin", read_fatbin),
    ("cubin", |bytes| cubin::length(bytes).is_some() & cubin::parse(bytes).is_ok()),
    ("bundle", read_bundle),
    ("host-object", read_host_object),
    ("preprocessed", read_preprocessed),
    ("lowered", read_lowered),
    ("ir", read_ir),
    ("symbol", read_symbol),
    ("archive", |bytes| formats::archive::members(bytes).is_ok()),
    ("rustc", read_rustc_output),
    ("contract", read_contract),
];

fn read_ptx(bytes: &[u8]) -> bool {
    if let Ok(clean) = ptx::clean(bytes) {
        assert!(clean.is_ascii() && !clean.contains(&0) && !clean.contains(&b'\r'));
    }
    formats::is_cut_short(bytes);
    let _ = ptx::header(bytes);
    let parts = [bytes.to_vec().into(), bytes[..bytes.len() / 2].to_vec().into()];
    let _ = readers::join(&parts, &[vec![1]], false);
    readers::cut(bytes);
    ptx::join::with_line_info(&[&*String::from_utf8_lossy(bytes); 2], &str::to_owned);
    assert!(readers::without_unused_constants(bytes.to_vec()).len() <= bytes.len());
    let Ok(ptx) = ptx::parse(bytes) else { return false };
    generate(reflect::objects::untyped_view(&ptx));
    true
}

/// Debug PTX as `debug-info` takes it: the declarations and the two sections, each after its length in
/// four bytes. Mutations of the sections' text would seldom get past the PTX reader.
#[must_use]
pub fn debug_info_input(debug_ptx: &[u8]) -> Vec<u8> {
    let ptx = ptx::parse(debug_ptx).unwrap_or_default();
    let text = String::from_utf8_lossy(debug_ptx);
    let is_declaration = |line: &&str| {
        let is_outer = line.starts_with(['.', '(', ')', '{', '}']) && !line.starts_with(".b");
        is_outer || line.starts_with("\t.param")
    };
    let declarations = text.lines().filter(is_declaration).collect::<Vec<_>>().join("\n");
    let mut input = Vec::new();
    for part in [declarations.as_bytes(), &ptx.debug_abbrev, &ptx.debug_info] {
        input.extend_from_slice(&(part.len() as u32).to_le_bytes());
        input.extend_from_slice(part);
    }
    input
}

fn read_debug_info(bytes: &[u8]) -> bool {
    debug_view(bytes).map(generate).is_some()
}

fn debug_view(mut bytes: &[u8]) -> Option<View> {
    let mut next_part = || {
        let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
        bytes.split_off(..bytes.len().min(length as usize))
    };
    let ptx = ptx::parse(next_part()?).ok()?;
    let abbreviations = next_part()?;
    let graph = dwarf::parse(abbreviations, next_part()?).ok()?;
    let unit = DebugUnit::new(ptx, graph);
    probe::write(&unit, &probe::Names::new("", Vec::new()), &Default::default());
    let files = Files { root: Path::new("/"), inputs: &Inputs::default(), read: &|_| None };
    reflect::view::read(&unit, Path::new("k.cu"), 0, files).ok()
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
    let manifest = &bytes[..length];
    let images = bytes.get(length + 1..).unwrap_or_default();
    let body = [&(length as u64).to_le_bytes()[..], manifest, images].concat();
    let read = |version| bundle::file::read(&bundle::file::sealed(version, &body));
    let Ok(mut bundle) = read(3).or_else(|_| read(1)) else { return false };
    for Binary { interface, .. } in &mut bundle.contents.modules {
        if let Some(hints) = &interface.hints {
            interface.launchers = reflect::launchers::derive(interface, hints).unwrap_or_default();
        }
    }
    assert_is_rust(&bundle.contents.modules);
    for library in &bundle.libraries {
        assert_declarations_are_rust(&library.archive.declarations);
    }
    true
}

fn read_host_object(bytes: &[u8]) -> bool {
    // A COFF object's preprocessed source may follow it.
    let Ok(object) = formats::host_object::parse(bytes, bytes) else { return false };
    let files = Files { root: Path::new("/"), inputs: &Inputs::default(), read: &|_| None };
    let declarations = reflect::host::read(object, &Places::default(), files);
    assert_declarations_are_rust(&reflect::host::join(vec![declarations]));
    true
}

fn assert_declarations_are_rust(declarations: &Declarations) {
    emit::generate_library("k", declarations, &[]).expect("the generated code is Rust");
}

/// What nvcc shows of its commands and its search, and the user's text that becomes flags.
fn read_commands(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    command_line::in_options_file(&text);
    command_line::in_variable(&text);
    command_line::list(&text);
    Verbose::read(&text);
    DryRun::read(&text).ptxas_options().is_some()
}

fn read_preprocessed(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    marker::files_entered(bytes);
    preprocessor::tells_the_time(bytes);
    preprocessor::possible_header_names(&text);
    declarations::functions_in_namespaces(&text);
    for kernel in declarations::kernels(&text) {
        kernel.template(&text);
    }
    readers::declarations(&text, &|file| file.len() % 2 == 0);
    let Some(compact) = Compact::read(&text, &str::to_owned) else { return false };
    compact.places.restore(&text);
    let Some(source) = Definitions::read(&compact.text) else { return false };
    let count = source.digests().len();
    assert!(source.part(&vec![Share::All; count]).ends_with(&compact.text));
    source.part(&vec![Share::Nothing; count]);
    true
}

fn read_lowered(bytes: &[u8]) -> bool {
    let text = &String::from_utf8_lossy(bytes);
    if let Some(lowered) = Lowered::read(text) {
        lowered.hazard();
        lowered.declarations();
    }
    let places = &Places::default();
    let front_end = FrontEndRun { text, places, lowered: text, stub: "", is_char_signed: true };
    let files = reflect::Files { root: "".as_ref(), inputs: &Default::default(), read: &|_| None };
    let Ok(unit) = readers::read_lowered(front_end, 0, files) else { return false };
    reflect::view::read(&unit, "".as_ref(), 0, files).map(generate).is_ok()
}

fn read_ir(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    mlir::binaries(&text);
    mlir::memref(&text);
    mlir::split_list(&text);
    !ir_metadata::parse(&text).1.is_empty() | !mlir::functions(&text).is_empty()
}

fn read_symbol(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    symbol::variable_path(&text);
    formats::instance::read(&text);
    let _ = formats::braces::Pattern::parse(&text).map(|pattern| pattern.count());
    symbol::signature(&text).is_some()
}

/// The IR that describes a type, the list of a crate's files, and the names of types and functions.
fn read_rustc_output(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    formats::dep_info::parse(&text);
    for name in rust_layout::strings(&text) {
        rust_names::builtin(&name);
        rust_names::without_arguments(&rust_names::short(&name));
    }
    rust_layout::Layouts::read(&text).of_pointee("probe").is_ok()
}

/// The contract is for a kernel with two pointers and two integers.
fn read_contract(bytes: &[u8]) -> bool {
    const PTX: &[u8] = b".version 7.0\n.target sm_75\n.address_size 64\n\
        .visible .entry k(.param .u64 x, .param .u64 y, .param .s32 m, .param .u32 n) { ret; }";
    let Ok(contract) = formats::contract::parse("k", &String::from_utf8_lossy(bytes)) else {
        return false;
    };
    let mut view = reflect::objects::untyped_view(&ptx::parse(PTX).expect("this is PTX"));
    for (pointer, access) in
        view.kernels[0].parameters.iter_mut().zip([Access::Read, Access::Write])
    {
        pointer.ty = Type::Pointer { pointee: None, access };
    }
    generate_with(view, &[contract])
}

/// Generates a launcher for every kernel of the view.
fn generate(view: View) {
    generate_with(view, &[]);
}

/// Returns whether the contracts fit the kernels.
fn generate_with(view: View, contracts: &[Contract]) -> bool {
    let mut kernels = Vec::new();
    for signature in view.kernels {
        let name = symbol::name(&signature.symbol);
        let launcher = Some(symbol::segments(&name));
        kernels.push(Kernel { name, launcher, signature, targets: vec![], resources: vec![] });
    }
    let mut interface =
        Interface { kernels, globals: view.globals, types: view.types, ..Interface::default() };
    let hints = Hints { families: vec!["k_{}".into()], ..Hints::default() };
    interface.launchers = reflect::launchers::derive(&interface, &hints).unwrap_or_default();
    let Ok(checked) = reflect::contracts::bind(&interface, contracts) else { return false };
    interface.checked = checked;
    assert_is_rust(&[Binary {
        path: vec!["k".into()],
        source: "k.cu".into(),
        interface,
        ..Binary::default()
    }]);
    true
}

/// Names may clash or nest too deeply, but what is generated always parses.
fn assert_is_rust(modules: &[Binary]) {
    let style = Style { folder: "kernels", c_prefix: Some("c"), type_mappings: &[] };
    let Ok(generator) = Generator::new(modules, &[], &style) else { return };
    let mut results = vec![generator.top()];
    results.extend(generator.trees().iter().map(|tree| generator.tree(tree)));
    for text in results.into_iter().flatten() {
        text.expect("the generated code is Rust");
    }
}
