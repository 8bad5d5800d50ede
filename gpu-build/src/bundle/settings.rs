//! A module's settings as a recipe holds them. The names and values here are part of the format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jzon::{JsonValue, array, object};
use model::digest::Digest;
use model::options::AmdOptions;
use model::paths;

use super::portable_paths::PortablePaths;
use super::subject::Subject;
use crate::settings::{
    Bitcode, Format, Include, LibraryFiles, LibraryOnly, Module, Options, Rocdl, Select, Words,
};

/// Hashes a file for a recipe. In text it ignores a byte-order mark and CRLF, which a checkout on
/// another system may add.
pub(super) fn digest(bytes: &[u8]) -> Digest {
    let is_binary = bytes.contains(&0);
    if is_binary {
        return Digest::of(bytes);
    }
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let lines =
        text.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    Digest::of(&lines.collect::<Vec<_>>().join(&b'\n'))
}

/// Collects the settings that affect the output, by setter. The choice and location of tools are left out.
pub(super) fn settings(subject: &Subject) -> BTreeMap<String, JsonValue> {
    let portable = &subject.portable;
    // These patterns name every field, so that a new setting does not compile until it is listed or left out.
    #[rustfmt::skip]
    let Module {
        min_arch, instances, instance_patterns, families, signatures, gpu_module, options: own,
        name: _, inputs: _, rust_crates: _, cargo_features: _, contracts: _,
    } = &subject.settings.own;

    let name = |path: &Path| JsonValue::from(portable.name(path));
    let mut all = options(&subject.settings.options, portable);
    let mut set = |setter: &str, value: JsonValue| record(&mut all, setter, value);
    set("file", list(&subject.settings.sources, &|source| name(&source.path)));
    if let Some(rust_crate) = subject.settings.rust_crate() {
        let default = rust_crate.has_default_features.then_some("default");
        let features =
            BTreeSet::from_iter(rust_crate.features.iter().map(String::as_str).chain(default));
        set("cargo_features", Vec::from_iter(features).into());
    }
    set("archs", subject.build_archs.into());
    set("Module::archs", own.archs.as_deref().into());
    set("min_arch", min_arch.as_deref().into());
    set(
        "instantiate",
        list(instances, &|one| array![one.expression.as_str(), one.rust_name.as_deref()]),
    );
    set("instances", list(instance_patterns, &|text| text.as_str().into()));
    set("family", list(families, &|text| text.as_str().into()));
    set("signature", list(signatures, &|(kernel, types)| array![kernel.as_str(), types.as_str()]));
    set("gpu_module", gpu_module.as_deref().into());
    if let Some(LibraryOnly { runtime, is_optional, links, files }) = &subject.settings.library {
        set("cuda_runtime", format!("{runtime:?}").into());
        set("optional", (*is_optional).into());
        set("link", list(links, &|name| name.as_str().into()));
        set("files", list(files, &|one| file_options(one, portable)));
    }
    all
}

/// A setter that was not called is absent, so that adding one changes no older recipe.
fn record(all: &mut BTreeMap<String, JsonValue>, setter: &str, value: JsonValue) {
    if !value.is_null() && value != array![] {
        all.insert(setter.to_owned(), value);
    }
}

fn file_options(files: &LibraryFiles, portable: &PortablePaths) -> JsonValue {
    let mut all = options(&files.options, portable);
    record(&mut all, "archs", files.options.archs.as_deref().into());
    record(&mut all, "min_arch", files.min_arch.as_deref().into());
    array![files.glob.as_str(), all]
}

/// Collects the options that several builders have, apart from `archs`.
fn options(options: &Options, portable: &PortablePaths) -> BTreeMap<String, JsonValue> {
    #[rustfmt::skip]
    let Options {
        includes, defines, flags, ptxas, fatbinary, libnvvm_options, libraries, custom_targets, formats, std,
        opt_level, fast_math, ftz, line_info, device_debug, max_registers, fast_compile, relocatable, lto,
        launchers, select, section, triple, features, libnvvm, rocdl, mlir_pipeline,
        archs: _, spills: _, host_compiler: _, compiler: _, split: _, nvptxcompiler: _, nvfatbin: _,
        keep_intermediates: _, mlir_opt: _, clang: _, rocm: _, max_jobs: _,
    } = options;

    let define = |(name, value): &(String, Option<String>)| {
        array![name.as_str(), value.as_ref().map(|value| portable.replace_in(value))]
    };
    let mut all = BTreeMap::new();
    let mut set = |setter: &str, value: JsonValue| record(&mut all, setter, value);
    set("include", list(includes, &|one| include(one, portable)));
    set("define", list(defines, &define));
    set("flag", list(flags, &|flag| portable.replace_in(flag).into()));
    set("ptxas_options", words(ptxas, portable));
    set("fatbinary_options", words(fatbinary, portable));
    set("libnvvm_options", words(libnvvm_options, portable));
    set("link_bitcode", list(libraries, &|library| bitcode(library, portable)));
    set("custom_target", list(custom_targets, &|target| target.name().into()));
    set("formats", list(formats.as_deref().unwrap_or_default(), &format));
    set("std", std.as_deref().into());
    set("opt_level", (*opt_level).into());
    set("fast_math", (*fast_math).into());
    set("ftz", (*ftz).into());
    set("line_info", (*line_info).into());
    set("device_debug", (*device_debug).into());
    set("max_registers", (*max_registers).into());
    set("fast_compile", (*fast_compile).into());
    set("relocatable", (*relocatable).into());
    set("launchers", (*launchers).into());
    set("lto", (*lto).into());
    set("select", select.as_ref().map(selection).into());
    set("section", section.as_deref().into());
    set("triple", triple.as_deref().into());
    set("features", features.as_deref().into());
    set("libnvvm", (*libnvvm).into());
    set("rocdl", rocdl.as_ref().map(amd_options).into());
    set("mlir_pipeline", mlir_pipeline.as_deref().into());
    all
}

fn list<T>(items: &[T], to_json: &dyn Fn(&T) -> JsonValue) -> JsonValue {
    JsonValue::Array(items.iter().map(to_json).collect())
}

/// Converts an include folder. A git URL is left out, so that users can fetch the commit from a mirror.
fn include(include: &Include, portable: &PortablePaths) -> JsonValue {
    match include {
        Include::Folder(folder) => portable.name(folder).into(),
        Include::Git { commit, folder, .. } => array![commit.to_lowercase(), paths::shown(folder)],
    }
}

fn words(calls: &[Words], portable: &PortablePaths) -> JsonValue {
    let text = |text: &String| JsonValue::from(portable.replace_in(text));
    list(calls, &|call| match call {
        Words::Quoted(line) => text(line),
        Words::List(words) => list(words, &text),
    })
}

fn bitcode(library: &Bitcode, portable: &PortablePaths) -> JsonValue {
    match library {
        Bitcode::File(path) => portable.name(path).into(),
        Bitcode::Bytes { bytes, .. } => digest(bytes).to_string().into(),
    }
}

/// Converts a format to its name in the public API, which never changes.
fn format(format: &Format) -> JsonValue {
    format!("{format:?}").into()
}

fn selection(select: &Select) -> JsonValue {
    match select {
        Select::All => JsonValue::Null,
        Select::First => 0.into(),
        Select::Index(index) => (*index).into(),
        Select::Target(name) => name.as_str().into(),
    }
}

fn amd_options(Rocdl(options): &Rocdl) -> JsonValue {
    let AmdOptions { abi, wave64, finite_only, unsafe_math, correct_sqrt } = *options;
    object! {
        abi: abi,
        correct_sqrt: correct_sqrt,
        finite_only: finite_only,
        unsafe_math: unsafe_math,
        wave64: wave64,
    }
}
