//! Shortcut: assemble large PTX in pieces, so that an edit to one kernel does not assemble the others again.
//!
//! ptxas compiles each piece as a whole program that may still be extended, and nvlink puts them into one
//! cubin. From Hopper on, that gives each kernel the instructions that it has in the whole. Before it,
//! warp shuffles would become calls.

use formats::cubin;
use formats::ptx::items::{Items, Kind};
use model::digest::{Blob, Digest};
use model::error::{Result, Verdict, gather};
use model::target::Capability;
use services::cache::Entry;

use crate::backend::messages::Diagnostics;
use crate::backend::nvlink::{Linking, Mode};
use crate::backend::ptxas::{Assembly, Log, Wanted};
use crate::context::Services;

const HOPPER: Capability = Capability(90);
/// ptxas takes some seconds for this much.
const FEWEST_BYTES: usize = 1 << 20;
/// Starting ptxas takes a twentieth of the time that a piece of this size does.
const BYTES_PER_PIECE: usize = 512 << 10;
const MAX_PIECES: usize = 32;

/// Says why the PTX is not worth cutting. That never depends on the machine.
pub(crate) fn obstacle(assembly: &Assembly) -> Option<&'static str> {
    if assembly.arch.capability < HOPPER {
        return Some("the target is older than sm_90");
    }
    let is_small = assembly.ptx.len() < FEWEST_BYTES && assembly.unit.options.split != Some(true);
    is_small.then_some("its PTX is under a megabyte")
}

/// Gives the linked cubin, or the reason why the PTX must be assembled whole.
pub(crate) fn assemble(
    assembly: &Assembly,
    services: Services,
) -> Result<Result<Entry<Log>, &'static str>> {
    let Some(pieces) = cut(assembly.ptx) else {
        return Ok(Err("its PTX has functions, variables or `static` kernels"));
    };
    if pieces.len() < 2 {
        return Ok(Err("its kernels fit in one piece"));
    }
    match link(assembly, &pieces, services) {
        Ok(linked) => Ok(linked.ok_or("ptxas adds functions to its code")),
        // Assembled whole, it may succeed, and its errors are clearer.
        Err(error) if error.is_refusal() => Ok(Err("ptxas or nvlink refused a piece")),
        Err(error) => Err(error),
    }
}

/// A kernel's piece comes from its name, so an edit leaves the other pieces as they were.
///
/// `None` if kernels share anything but dynamic shared memory, or if a linker would drop one as unused.
pub fn cut(ptx: &[u8]) -> Option<Vec<Blob>> {
    // Few edits change a power of two, which would move kernels to other pieces.
    let count = (ptx.len() / BYTES_PER_PIECE).next_power_of_two().clamp(2, MAX_PIECES);
    let items = Items::read(ptx).filter(|items| items.files.is_empty())?;
    let mut head = items.header.to_owned();
    let mut pieces = vec![String::new(); count];
    for item in &items.all {
        match item.kind {
            Kind::DynamicShared => head += &format!("\n{}", item.text),
            Kind::Kernel if item.has_body() && item.text.starts_with(".visible ") => {
                let piece = &mut pieces[Digest::of(item.name.as_bytes()).0 as usize % count];
                *piece += "\n";
                *piece += &item.without_position();
            }
            _ => return None,
        }
    }
    pieces.retain(|piece| !piece.is_empty());
    Some(pieces.into_iter().map(|piece| format!("{head}{piece}\n").into_bytes().into()).collect())
}

fn link(assembly: &Assembly, pieces: &[Blob], services: Services) -> Result<Option<Entry<Log>>> {
    let Assembly { unit, arch, .. } = *assembly;
    let assemble = |ptx: &Blob| Assembly { ptx, ..*assembly }.run(Wanted::Piece, services);
    let mut log = Log { spills: Vec::new(), diagnostics: Diagnostics::default() };
    let mut inputs = Vec::new();
    for piece in gather(services.runner.jobs.map(pieces, &assemble))? {
        if cubin::has_functions(&piece.blob) {
            return Ok(None);
        }
        log.spills.extend(piece.facts.spills);
        log.diagnostics = log.diagnostics.and(piece.facts.diagnostics);
        inputs.push(("a piece".as_ref(), piece.blob));
    }
    let linked = Linking { unit, arch, inputs, mode: Mode::Cubins }.run(services)?;
    Ok(Some(Entry { facts: log, blob: linked.blob }))
}
