//! A module's settings as a recipe holds them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::places::Places;
use super::recipe::digest;
use crate::plan::Request;
use crate::settings::{Bitcode, Build, Module, Options, Select, Words};

/// Those that shape the result. Which tools run, and where they are, is left out.
pub(super) fn settings(
    request: &Request,
    build: &Build,
    places: &Places,
) -> BTreeMap<String, Value> {
    let Module { min_arch, instances, signatures, gpu_module, options: own, name: _, inputs: _ } =
        &request.module;
    #[rustfmt::skip]
    let Options {
        includes, defines, flags, ptxas, fatbinary, libnvvm_options, libraries, custom_targets, formats, std,
        opt_level, fast_math, ftz, line_info, device_debug, max_registers, fast_compile, relocatable, lto,
        select, section, triple, features, libnvvm, rocdl, mlir_pipeline,
        archs: _, spills: _, host_compiler: _, compiler: _, split: _, nvptxcompiler: _, nvfatbin: _,
        keep_intermediates: _, mlir_opt: _, clang: _, rocm: _,
    } = &request.options;
    let place = |path: &Path| places.name(path);
    let text = |text: &String| places.in_text(text);
    let words = |all: &[Words]| {
        let each = all.iter().map(|words| match words {
            Words::Quoted(line) => json!(text(line)),
            Words::List(list) => list.iter().map(text).collect(),
        });
        each.collect::<Value>()
    };
    let libraries = libraries.iter().map(|library| match library {
        Bitcode::File(path) => json!(place(path)),
        Bitcode::Bytes { bytes, .. } => json!(digest(bytes)),
    });
    let select = select.as_ref().map(|select| match select {
        Select::All => Value::Null,
        Select::First => json!(0),
        Select::Index(index) => json!(index),
        Select::Target(name) => json!(name),
    });
    let all = [
        ("file", request.sources.iter().map(|source| place(&source.path)).collect()),
        ("archs", json!(build.options.archs)),
        ("Module::archs", json!(own.archs)),
        ("min_arch", json!(min_arch)),
        (
            "instantiate",
            instances.iter().map(|one| json!([one.expression, one.rust_name])).collect(),
        ),
        ("signature", json!(signatures)),
        ("gpu_module", json!(gpu_module)),
        ("include", includes.iter().map(|folder| place(folder)).collect()),
        (
            "define",
            defines.iter().map(|(name, value)| json!([name, value.as_ref().map(text)])).collect(),
        ),
        ("flag", flags.iter().map(text).collect()),
        ("ptxas_options", words(ptxas)),
        ("fatbinary_options", words(fatbinary)),
        ("libnvvm_options", words(libnvvm_options)),
        ("link_bitcode", libraries.collect()),
        ("custom_target", custom_targets.iter().map(|target| target.name()).collect()),
        ("formats", json!(formats)),
        ("std", json!(std)),
        ("opt_level", json!(opt_level)),
        ("fast_math", json!(fast_math)),
        ("ftz", json!(ftz)),
        ("line_info", json!(line_info)),
        ("device_debug", json!(device_debug)),
        ("max_registers", json!(max_registers)),
        ("fast_compile", json!(fast_compile)),
        ("relocatable", json!(relocatable)),
        ("lto", json!(lto)),
        ("select", json!(select)),
        ("section", json!(section)),
        ("triple", json!(triple)),
        ("features", json!(features)),
        ("libnvvm", json!(libnvvm)),
        ("rocdl", json!(rocdl)),
        ("mlir_pipeline", json!(mlir_pipeline)),
    ];
    let set = all.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
    set.map(|(setter, value)| (setter.to_owned(), value)).collect()
}
