//! Queries on the flow of control and of pointers, and a hint for loops.

use std::collections::HashSet;
use std::path::PathBuf;
use std::ptr::null_mut;

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::{LLVMOpcode, core, debuginfo};

use super::value::Value;

/// Lists the values that `next` leads to, in any number of steps from the starts, which are included.
pub(super) fn reachable<'m>(
    starts: impl IntoIterator<Item = Value<'m>>,
    mut next: impl FnMut(Value<'m>) -> Vec<Value<'m>>,
) -> Vec<Value<'m>> {
    let (mut pending, mut seen, mut found) = (Vec::from_iter(starts), HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            found.push(value);
            pending.extend(next(value));
        }
    }
    found
}

impl<'m> Value<'m> {
    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// Returns the name of the function that a call calls, or else an empty one.
    pub fn callee_name(self) -> String {
        self.callee().map(Self::name).unwrap_or_default()
    }

    /// Lists the instructions that can run right after this one.
    pub fn successors(self) -> Vec<Self> {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction, the last of a block is a terminator, and no block is empty.
        unsafe {
            let next = core::LLVMGetNextInstruction(self.raw());
            if !next.is_null() {
                return vec![Self::new(next)];
            }
            let first_of = |index| {
                Self::new(core::LLVMGetFirstInstruction(core::LLVMGetSuccessor(self.raw(), index)))
            };
            (0..core::LLVMGetNumSuccessors(self.raw())).map(first_of).collect()
        }
    }

    /// Returns the instruction before this one in its block.
    pub fn previous(self) -> Option<Self> {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction.
        unsafe {
            Some(core::LLVMGetPreviousInstruction(self.raw()))
                .filter(|raw| !raw.is_null())
                .map(|raw| Self::new(raw))
        }
    }

    /// Lists the branches that lead to a phi's block.
    pub fn incoming_branches(self) -> Vec<Self> {
        let count = if self.is(LLVMOpcode::LLVMPHI) { self.operands().len() as u32 } else { 0 };
        // SAFETY: it is a phi with so many blocks, each of which has a terminator.
        (0..count)
            .map(|index| unsafe {
                Self::new(core::LLVMGetBasicBlockTerminator(core::LLVMGetIncomingBlock(
                    self.raw(),
                    index,
                )))
            })
            .collect()
    }

    /// Lists the pointers that this one is computed from in one step.
    pub fn bases(self) -> Vec<Self> {
        use LLVMOpcode::{LLVMAddrSpaceCast, LLVMGetElementPtr, LLVMPHI, LLVMSelect};
        match self.opcode() {
            Some(LLVMAddrSpaceCast | LLVMGetElementPtr | LLVMPHI | LLVMSelect) => self
                .operands()
                .into_iter()
                .filter(|operand| operand.address_space().is_some())
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the alignment that a call states for an argument.
    pub fn argument_alignment(self, index: u32) -> u64 {
        assert!(self.is_call());
        // SAFETY: it is a call, and an attribute of this kind has a number.
        unsafe {
            let kind = core::LLVMGetEnumAttributeKindForName(c"align".as_ptr(), "align".len());
            let attribute = core::LLVMGetCallSiteEnumAttribute(self.raw(), index + 1, kind);
            if attribute.is_null() { 1 } else { core::LLVMGetEnumAttributeValue(attribute) }
        }
    }

    /// Returns the file and the line in an instruction's debug info.
    pub fn source_line(self) -> Option<(String, u32)> {
        // SAFETY: it is checked to be an instruction, and LLVM gives so many bytes.
        unsafe {
            let line = self
                .is_instruction()
                .then(|| core::LLVMGetDebugLocLine(self.raw()))
                .filter(|line| *line > 0)?;
            let parts =
                [core::LLVMGetDebugLocDirectory, core::LLVMGetDebugLocFilename].map(|part| {
                    let mut len = 0;
                    let start = part(self.raw(), &mut len);
                    let bytes =
                        (len > 0).then(|| std::slice::from_raw_parts(start.cast(), len as usize));
                    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
                });
            Some((PathBuf::from_iter(parts).display().to_string(), line))
        }
    }
}

/// Puts the hint to unroll on branches, and takes it off. It has an effect only on the back edge of a loop.
pub(super) struct UnrollHint {
    kind: u32,
    node: LLVMValueRef,
}

impl UnrollHint {
    pub fn new(context: &Context) -> Self {
        let (context, kind, hint) = (context.raw(), "llvm.loop", "llvm.loop.unroll.enable");
        // SAFETY: the context is alive, and each length is that of its text or list. A loop's node starts with itself.
        unsafe {
            let mut text = core::LLVMMDStringInContext2(context, hint.as_ptr().cast(), hint.len());
            let itself = debuginfo::LLVMTemporaryMDNode(context, null_mut(), 0);
            let mut items = [itself, core::LLVMMDNodeInContext2(context, &mut text, 1)];
            let node = core::LLVMMDNodeInContext2(context, items.as_mut_ptr(), items.len());
            debuginfo::LLVMMetadataReplaceAllUsesWith(itself, node);
            let kind =
                core::LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
            Self { kind, node: core::LLVMMetadataAsValue(context, node) }
        }
    }

    pub fn set(&self, branch: Value, is_wanted: bool) {
        assert!(branch.is_instruction());
        // SAFETY: it is an instruction, and null removes the metadata.
        unsafe {
            core::LLVMSetMetadata(
                branch.raw(),
                self.kind,
                if is_wanted { self.node } else { null_mut() },
            )
        };
    }
}
