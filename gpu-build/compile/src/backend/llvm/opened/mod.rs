//! The implementation of [`Llvm`](super::Llvm), by inkwell on a shared library that is opened at run time.

mod amd;
mod as_written;
mod atomics;
mod describe;
mod forward;
mod from_rust;
mod generate;
mod insert;
mod ir;
mod library;
mod nvidia;
mod sandbox;
mod search;
mod too_new;
mod value;

pub(super) use library::for_build;
