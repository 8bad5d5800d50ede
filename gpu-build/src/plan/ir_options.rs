//! Checks and types the options of the routes that go through LLVM.

use model::error::{self, Result, gather};
use model::options::{AmdOptions, Ir, IrOptions};
use model::target::Vendor;
use model::text::is_made_of;
use services::env::Env;
use services::files;

use super::options::split;
use crate::settings::{Bitcode, Layered};

/// What a triple or a feature may hold beside letters and digits. Both go to LLVM as they are.
const SIGNS: &str = "+-_.";

pub(super) fn resolve(settings: &Layered, env: &Env) -> Result<IrOptions> {
    let options = &settings.options;
    let libnvvm_options = || split("libnvvm_options", &options.libnvvm_options);
    let libnvvm = (options.libnvvm == Some(true)).then(libnvvm_options).transpose()?;
    Ok(IrOptions {
        libraries: gather(options.libraries.iter().map(|library| read(library, env)))?,
        features: features(options.features.as_deref().unwrap_or_default())?,
        amd: checked(options.rocdl.clone().unwrap_or_default().0)?,
        triple: options.triple.as_deref().map(triple).transpose()?,
        libnvvm,
        gpu_module: settings.own.gpu_module.clone(),
        mlir_pipeline: options.mlir_pipeline.clone(),
        mlir_opt: options.mlir_opt.clone(),
        clang: options.clang.clone(),
        rocm: options.rocm.clone(),
    })
}

fn read(library: &Bitcode, env: &Env) -> Result<Ir> {
    match library {
        Bitcode::Bytes { name, bytes } => {
            Ok(Ir { name: name.escape_debug().to_string(), bytes: bytes.clone().into() })
        }
        Bitcode::File(path) => {
            let path = env.shorten(path);
            env.watch_file(&path);
            Ok(Ir { name: path.display().to_string(), bytes: files::read(&path)?.into() })
        }
    }
}

fn triple(text: &str) -> Result<(Vendor, String)> {
    let problem = "it must start with `nvptx64-` or `amdgcn-`";
    match Vendor::of_triple(text) {
        Some(vendor) if is_made_of(text, SIGNS) => Ok((vendor, text.to_owned())),
        _ => Err(error::setting(format!("triple({text:?})"), problem)),
    }
}

fn features(text: &str) -> Result<Vec<String>> {
    let mut features = Vec::new();
    for feature in text.split([',', ' ']).filter(|feature| !feature.is_empty()) {
        if !feature.starts_with(['+', '-']) || !is_made_of(feature, SIGNS) {
            let problem = "write each with `+` or `-`, as in `+ptx80` or `-xnack`";
            return Err(error::setting(format!("features({text:?})"), problem));
        }
        features.push(feature.to_owned());
    }
    Ok(features)
}

fn checked(options: AmdOptions) -> Result<AmdOptions> {
    if ![400, 500, 600].contains(&options.abi) {
        let setting = format!("Rocdl::abi({})", options.abi);
        return Err(error::setting(setting, "the versions are 400, 500 and 600"));
    }
    Ok(options)
}
