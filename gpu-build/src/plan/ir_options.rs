//! The options of the routes that go through LLVM.

use std::path::PathBuf;

use super::options::split;
use crate::env::Env;
use crate::error::{Error, Result, gather};
use crate::files;
use crate::llvm::Input;
use crate::settings::{Bitcode, Module, Options, Rocdl};
use crate::target::{Target, Vendor};

#[derive(Clone, Debug)]
pub(crate) struct IrOptions {
    pub libraries: Vec<Input>,
    pub triple: Option<(Vendor, String)>,
    features: Vec<String>,
    /// libNVVM's options, if it is the code generator.
    pub libnvvm: Option<Vec<String>>,
    pub rocdl: Rocdl,
    pub gpu_module: Option<String>,
    pub mlir_pipeline: Option<String>,
    pub mlir_opt: Option<PathBuf>,
    pub clang: Option<PathBuf>,
    pub rocm: Option<PathBuf>,
}

impl IrOptions {
    pub(super) fn resolve(options: &Options, module: &Module, env: &Env) -> Result<Self> {
        let libraries = gather(options.libraries.iter().map(|library| match library {
            Bitcode::Bytes { name, bytes } => {
                Ok(Input { name: name.escape_debug().to_string(), bytes: bytes.clone().into() })
            }
            Bitcode::File(path) => {
                let path = env.shorten(path);
                env.watch_file(&path);
                Ok(Input { bytes: files::read(&path)?.into(), name: path.display().to_string() })
            }
        }))?;
        let is_plain =
            |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-_.".contains(&b));
        let triple = options.triple.as_ref().map(|triple| {
            let vendor = Vendor::of_triple(triple).filter(|_| is_plain(triple));
            let problem = "it must start with `nvptx64-` or `amdgcn-`";
            Ok((
                vendor.ok_or_else(|| Error::setting(format!("triple({triple:?})"), problem))?,
                triple.clone(),
            ))
        });
        let text = options.features.as_deref().unwrap_or_default();
        let features: Vec<_> = text
            .split([',', ' '])
            .filter(|feature| !feature.is_empty())
            .map(str::to_owned)
            .collect();
        if !features.iter().all(|feature| feature.starts_with(['+', '-']) && is_plain(feature)) {
            return Err(Error::setting(
                format!("features({text:?})"),
                "write each with `+` or `-`, as in `+ptx80` or `-xnack`",
            ));
        }
        let rocdl = options.rocdl.clone().unwrap_or_default();
        if ![400, 500, 600].contains(&rocdl.abi) {
            return Err(Error::setting(
                format!("Rocdl::abi({})", rocdl.abi),
                "the versions are 400, 500 and 600",
            ));
        }
        Ok(Self {
            libraries,
            triple: triple.transpose()?,
            features,
            libnvvm: (options.libnvvm == Some(true))
                .then(|| split("libnvvm_options", &options.libnvvm_options))
                .transpose()?,
            rocdl,
            gpu_module: module.gpu_module.clone(),
            mlir_pipeline: options.mlir_pipeline.clone(),
            mlir_opt: options.mlir_opt.clone(),
            clang: options.clang.clone(),
            rocm: options.rocm.clone(),
        })
    }

    pub fn triple_for(&self, target: &Target) -> String {
        match (&self.triple, target.vendor()) {
            (Some((vendor, triple)), own) if *vendor == own => triple,
            (_, Vendor::Nvidia) => "nvptx64-nvidia-cuda",
            (_, Vendor::Amd) => "amdgcn-amd-amdhsa",
        }
        .to_owned()
    }

    /// NVIDIA's only features are PTX versions.
    pub fn features_for(&self, vendor: Vendor) -> Vec<String> {
        self.features
            .iter()
            .filter(|feature| feature.contains("ptx") == (vendor == Vendor::Nvidia))
            .cloned()
            .collect()
    }
}
