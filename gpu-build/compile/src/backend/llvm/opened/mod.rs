//! The implementation of [`Llvm`](super::Llvm), by inkwell on a shared library that is opened at run time.

mod amd;
mod describe;
mod forward;
mod generate;
mod ir;
mod library;
mod nvidia;
mod sandbox;
mod search;
mod too_new;

pub(super) use library::for_build;
