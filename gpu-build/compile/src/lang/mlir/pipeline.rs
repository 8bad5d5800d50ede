//! The passes that take MLIR to bitcode.

use formats::mlir::{self, Container};
use model::plan::ModulePlan;
use model::target::{Target, Vendor};

/// No pass lowers these inside a `gpu.func`, so a script of the transform dialect does.
const NEED_THE_SCRIPT: [&str; 3] = ["vector.multi_reduction", "vector.scan", "vector.mask"];

const RUN_THE_SCRIPT: &str = "transform-interpreter{entry-point=gpu_build_lower_vectors}";

const SCRIPT: &str = r#"
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @gpu_build_lower_vectors(%file: !transform.any_op {transform.readonly}) {
      %modules = transform.structured.match ops{["gpu.module"]} in %file : (!transform.any_op) -> !transform.any_op
      transform.apply_patterns to %modules {
        transform.apply_patterns.vector.lower_masked_transfers
        transform.apply_patterns.vector.lower_multi_reduction lowering_strategy = innerreduction
        transform.apply_patterns.vector.lower_scan
      } : !transform.any_op
      transform.yield
    }
  }
"#;

pub(super) struct Pipeline {
    passes: Vec<String>,
    has_script: bool,
}

impl Pipeline {
    /// `written` is the source as mlir-opt prints it.
    pub fn new(plan: &ModulePlan, target: &Target, written: &str) -> Self {
        let options = &plan.ir;
        let (dialect, attach_options) = match target.vendor() {
            Vendor::Nvidia => ("nvvm", String::new()),
            Vendor::Amd => ("rocdl", format!(" abi={}", options.amd.abi_for(&target.chip()))),
        };
        // The script is left out where it can be, since a project's own tool may lack its dialect.
        let has_script = options.mlir_pipeline.is_none()
            && written.lines().any(|line| NEED_THE_SCRIPT.contains(&mlir::operation(line)));
        let mut passes = Vec::from_iter(has_script.then(|| RUN_THE_SCRIPT.to_owned()));
        passes.push(match &options.mlir_pipeline {
            Some(own) => unwrapped(own.trim())
                .replace("{dialect}", dialect)
                .replace("{chip}", &chipset(target)),
            None => default_passes(target),
        });
        passes
            .push(format!("{dialect}-attach-target{{chip={} O=0{attach_options}}}", target.chip()));
        passes.push("gpu-module-to-binary{format=llvm}".into());
        passes.retain(|pass| !pass.is_empty());
        Self { passes, has_script }
    }

    /// Whether the user's passes outline launches themselves, perhaps after working on them.
    pub fn outlines(&self) -> bool {
        self.passes.iter().any(|passes| passes.contains("gpu-kernel-outlining"))
    }

    /// The text, with the script in it if the passes run one.
    pub fn with_script(&self, text: String) -> String {
        if !self.has_script {
            return text;
        }
        let mut file = Container::split(&text);
        file.operations.push(SCRIPT.into());
        file.join()
    }

    pub fn argument(&self) -> String {
        format!("--pass-pipeline=builtin.module({})", self.passes.join(","))
    }
}

/// MLIR's passes know no generic target, and no feature.
fn chipset(target: &Target) -> String {
    model::amd::first_processor(&target.to_string()).to_owned()
}

/// The user's passes without a `builtin.module(...)` around them, since the pipeline adds its own.
fn unwrapped(passes: &str) -> &str {
    let inner = passes.strip_prefix("builtin.module(").and_then(|rest| rest.strip_suffix(')'));
    inner.unwrap_or(passes)
}

/// They run on each `gpu.module`, and leave host code as it is.
fn default_passes(target: &Target) -> String {
    let is_nvidia = target.vendor() == Vendor::Nvidia;
    let to_rocdl = format!("convert-gpu-to-rocdl{{chipset={} runtime=HIP}}", chipset(target));
    // Without unrolling, a vector of several dimensions goes through a buffer on the stack.
    let mut passes = vec!["convert-linalg-to-loops", "convert-vector-to-scf{full-unroll}"];
    if is_nvidia {
        // This pass can convert the tokens that a loop carries only while the loop is structured.
        passes.push("convert-nvgpu-to-nvvm");
    }
    passes.extend([
        "expand-strided-metadata",
        "lower-affine",
        "convert-scf-to-cf",
        "convert-vector-to-llvm",
    ]);
    if is_nvidia {
        // The second turns the operations that have no intrinsic into inline PTX.
        passes.extend(["convert-gpu-to-nvvm", "convert-nvvm-to-llvm"]);
    } else {
        passes.push(&to_rocdl);
    }
    // Before MLIR 21, the GPU's conversion leaves these two dialects behind.
    passes.extend(["convert-index-to-llvm", "convert-ub-to-llvm", "reconcile-unrealized-casts"]);
    format!("gpu.module({})", passes.join(","))
}
