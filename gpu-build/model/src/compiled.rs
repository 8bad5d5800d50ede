//! What compiling a module gives for one target, before it is packed into images.

use std::collections::HashMap;

use crate::binary::Format;
use crate::digest::Blob;
use crate::interface::SpillBytes;
use crate::target::{Code, Target};

pub struct Compiled {
    pub target: Target,
    /// What the fatbin gets.
    pub code: Code,
    pub bitcode: Option<Blob>,
    /// Without a final NUL.
    pub ptx: Option<Blob>,
    /// Whether the PTX is an object of this target. It is not where it is a source written for a
    /// lower target, or only the input of a link.
    pub owns_ptx: bool,
    pub cubin: Option<Blob>,
    pub hsaco: Option<Blob>,
    pub optix_ir: Option<Blob>,
    /// What the code generator was given, for the record.
    pub options: Vec<String>,
    /// What the assembler was given.
    pub cubin_options: Vec<String>,
    /// By symbol.
    pub spills: HashMap<String, SpillBytes>,
    /// Each with its file's extension.
    pub intermediates: Vec<(String, Vec<u8>)>,
}

impl Compiled {
    /// With no object yet.
    pub fn new(target: Target, code: Code) -> Self {
        Self {
            target,
            code,
            bitcode: None,
            ptx: None,
            owns_ptx: true,
            cubin: None,
            hsaco: None,
            optix_ir: None,
            options: Vec::new(),
            cubin_options: Vec::new(),
            spills: HashMap::new(),
            intermediates: Vec::new(),
        }
    }

    /// Its objects, the most finished first.
    pub fn objects(&self) -> Vec<(Format, &Blob)> {
        let all = [
            (Format::Cubin, self.cubin.as_ref()),
            (Format::Hsaco, self.hsaco.as_ref()),
            (Format::Ptx, self.ptx.as_ref().filter(|_| self.owns_ptx)),
            (Format::Bitcode, self.bitcode.as_ref()),
            (Format::OptixIr, self.optix_ir.as_ref()),
        ];
        all.into_iter().filter_map(|(format, bytes)| Some((format, bytes?))).collect()
    }
}
