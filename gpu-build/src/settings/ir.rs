//! The setters for LLVM IR, MLIR and AMD targets, on both builders.

use std::path::{Path, PathBuf};

use super::{Arguments, Build, Module, Rocdl};

#[derive(Clone, Debug)]
pub(crate) enum Bitcode {
    File(PathBuf),
    Bytes { name: String, bytes: Vec<u8> },
}

impl Bitcode {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Bytes { .. } => None,
        }
    }
}

macro_rules! setters {
    ($($builder:ty),*) => {$(
        /// LLVM IR, MLIR and AMD targets. They need the `llvm` feature.
        impl $builder {
            /// Links what the IR needs from this library (`.bc` or `.ll`), ahead of libdevice.
            pub fn link_bitcode(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.libraries.push(Bitcode::File(path.as_ref().to_owned()));
                self
            }

            /// Like [`link_bitcode`](Self::link_bitcode), from memory. `name` is for messages.
            pub fn link_bitcode_bytes(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> &mut Self {
                self.options.libraries.push(Bitcode::Bytes { name: name.into(), bytes: bytes.into() });
                self
            }

            /// Compiles IR for this triple, whatever triple the IR has.
            pub fn triple(&mut self, triple: impl Into<String>) -> &mut Self {
                self.options.triple = Some(triple.into());
                self
            }

            /// Sets LLVM's target features, such as `"+ptx80"` or `"-xnack"`. Each goes to its own
            /// vendor's targets. The default PTX version is the newest that LLVM and ptxas share.
            pub fn features(&mut self, features: impl Into<String>) -> &mut Self {
                self.options.features = Some(features.into());
                self
            }

            /// Generates PTX from IR with libNVVM, in place of LLVM.
            pub fn libnvvm(&mut self, enable: bool) -> &mut Self {
                self.options.libnvvm = Some(enable);
                self
            }

            /// Adds options for libNVVM, such as `"-opt=0 -ftz=1"`.
            pub fn libnvvm_options(&mut self, options: impl Arguments) -> &mut Self {
                self.options.libnvvm_options.push(options.into_words());
                self
            }

            /// Sets the options of AMD targets.
            pub fn rocdl(&mut self, options: Rocdl) -> &mut Self {
                self.options.rocdl = Some(options);
                self
            }

            /// Replaces the passes that lower MLIR to its LLVM dialects. In them, `{chip}` stands
            /// for the target, and `{dialect}` for `nvvm` or `rocdl`.
            pub fn mlir_pipeline(&mut self, passes: impl Into<String>) -> &mut Self {
                self.options.mlir_pipeline = Some(passes.into());
                self
            }

            /// Lowers MLIR with this program, such as a project's own `opt` tool.
            pub fn mlir_opt(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.mlir_opt = Some(path.as_ref().to_owned());
                self
            }

            /// Compiles HIP with this clang.
            pub fn clang(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.clang = Some(path.as_ref().to_owned());
                self
            }

            /// Takes HIP's headers and the device libraries from this folder, in place of `ROCM_PATH`.
            pub fn rocm(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.rocm = Some(path.as_ref().to_owned());
                self
            }
        }
    )*};
}

setters!(Build, Module);
