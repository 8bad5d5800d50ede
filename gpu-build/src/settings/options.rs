//! The options that a build and a module share, as they were set.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Compiler, CustomTarget, Format, Rocdl, Select, Spills};

/// Options for a tool: a list with one argument in each item, or one string that is split as a
/// POSIX shell would split it, with nothing expanded.
pub trait Arguments: sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        fn into_words(self) -> super::Words;
    }
}

/// One call's [`Arguments`]. It is public only because the sealed trait names it.
#[derive(Clone, Debug)]
pub enum Words {
    Quoted(String),
    List(Vec<String>),
}

macro_rules! arguments {
    ($(impl[$($generics:tt)*] $ty:ty => |$this:ident| $words:expr;)*) => {$(
        impl<$($generics)*> Arguments for $ty {}
        impl<$($generics)*> sealed::Sealed for $ty {
            fn into_words(self) -> Words {
                let $this = self;
                $words
            }
        }
    )*};
}

fn list(items: &[impl AsRef<str>]) -> Words {
    Words::List(items.iter().map(|item| item.as_ref().to_owned()).collect())
}

arguments! {
    impl[] &str => |text| Words::Quoted(text.to_owned());
    impl[] &String => |text| Words::Quoted(text.clone());
    impl[] String => |text| Words::Quoted(text);
    impl[S: AsRef<str>] &[S] => |items| list(items);
    impl[S: AsRef<str>] Vec<S> => |items| list(&items);
    impl[S: AsRef<str>] &Vec<S> => |items| list(items);
    impl[S: AsRef<str>, const N: usize] [S; N] => |items| list(&items);
    impl[S: AsRef<str>, const N: usize] &[S; N] => |items| list(items);
}

/// A folder to search for headers.
#[derive(Clone, Debug)]
pub(crate) enum Include {
    Folder(PathBuf),
    Git { url: String, commit: String, folder: PathBuf },
}

/// A library for `link_bitcode`.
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

/// Declares `Options`. A module's lists come after the build's, and its values replace the build's.
macro_rules! options {
    (lists { $($list:ident: $item:ty,)* } values { $($value:ident: $ty:ty,)* }) => {
        /// Options as they were set. `plan` checks them and turns them into `CompileOptions`.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Options {
            $(pub $list: Vec<$item>,)*
            $(pub $value: Option<$ty>,)*
        }

        impl Options {
            /// These options with `top`'s appended or in their place.
            pub(crate) fn under(&self, top: &Self) -> Self {
                Self {
                    $($list: [self.$list.as_slice(), &top.$list].concat(),)*
                    $($value: top.$value.as_ref().or(self.$value.as_ref()).cloned(),)*
                }
            }
        }
    };
}

options! {
    lists {
        includes: Include,
        defines: (String, Option<String>),
        flags: String,
        ptxas: Words,
        fatbinary: Words,
        libnvvm_options: Words,
        libraries: Bitcode,
        custom_targets: Arc<dyn CustomTarget>,
    }
    values {
        archs: String,
        formats: Vec<Format>,
        std: String,
        opt_level: u32,
        fast_math: bool,
        ftz: bool,
        line_info: bool,
        device_debug: bool,
        max_registers: u32,
        max_jobs: usize,
        spills: Spills,
        host_compiler: PathBuf,
        compiler: Compiler,
        split: bool,
        launchers: bool,
        relocatable: bool,
        lto: bool,
        fast_compile: bool,
        nvptxcompiler: bool,
        nvfatbin: bool,
        select: Select,
        section: String,
        keep_intermediates: bool,
        triple: String,
        features: String,
        libnvvm: bool,
        rocdl: Rocdl,
        mlir_pipeline: String,
        mlir_opt: PathBuf,
        clang: PathBuf,
        rocm: PathBuf,
    }
}
