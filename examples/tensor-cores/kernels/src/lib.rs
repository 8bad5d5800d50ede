//! A product and attention on tensor cores, with no `unsafe`. Each takes matrices of any size.
#![forbid(unsafe_code)]

pub mod attention;
pub mod product;
