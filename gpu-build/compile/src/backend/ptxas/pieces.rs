//! Assembles large PTX in pieces, so that an edit to one kernel does not assemble all the others again.
//!
//! ptxas compiles each piece as a whole program that may still be extended, and nvlink puts them into one
//! cubin. From Hopper on, that gives each kernel the instructions that it has in the whole. Before it,
//! warp shuffles would become calls.

use formats::{cubin, ptx_pieces};
use model::digest::Blob;
use model::error::{Result, Verdict, gather};
use model::options::DebugInfo;
use model::target::Capability;
use services::cache::{Entry, Key};

use super::{Assembly, Log, Origin, Wanted};
use crate::backend::messages::Said;
use crate::backend::nvlink::{Linking, Mode};
use crate::context::Services;

const HOPPER: Capability = Capability(90);
/// ptxas takes some seconds for this much.
const FEWEST_BYTES: usize = 1 << 20;
/// Starting ptxas takes a twentieth of the time that a piece of this size does.
const BYTES_PER_PIECE: usize = 512 << 10;
const MAX_PIECES: usize = 32;

impl Assembly<'_> {
    /// `None` if it must be assembled whole. That never depends on the machine.
    pub(super) fn in_pieces(&self, whole: &Key, services: Services) -> Result<Option<Entry<Log>>> {
        let options = self.unit.options;
        let is_wanted = options.split.unwrap_or(self.ptx.len() >= FEWEST_BYTES);
        let is_plain = options.debug == DebugInfo::None
            && !options.nvptxcompiler
            && options.ptxas.is_empty()
            && options.nvlink.is_empty();
        let is_possible =
            self.arch.capability >= HOPPER && matches!(self.origin, Origin::Generated);
        if !(is_wanted && is_plain && is_possible) || services.cuda()?.program("nvlink").is_err() {
            return Ok(None);
        }
        let key = services.cache.with_own_code(whole.clone());
        let Entry { facts, blob } =
            services.cache.pure(key, || match self.link_pieces(services) {
                Ok(Some(Entry { facts, blob })) => Ok(Entry { facts: Some(facts), blob }),
                Err(error) if !error.is_refusal() => Err(error),
                // The whole either assembles, or words the refusal best.
                _ => Ok(Entry::new(None, Vec::new())),
            })?;
        Ok(facts.map(|facts| Entry { facts, blob }))
    }

    fn link_pieces(&self, services: Services) -> Result<Option<Entry<Log>>> {
        // Few edits change a power of two, which would move kernels to other pieces.
        let count = (self.ptx.len() / BYTES_PER_PIECE).next_power_of_two().clamp(2, MAX_PIECES);
        let Some(pieces) = ptx_pieces::cut(self.ptx, count).filter(|pieces| pieces.len() > 1)
        else {
            return Ok(None);
        };
        let pieces: Vec<Blob> = pieces.into_iter().map(Blob::from).collect();
        let assemble = |ptx: &Blob| Assembly { ptx, ..*self }.whole(Wanted::Piece, services);
        let mut log = Log { spills: Vec::new(), said: Said::default() };
        let mut inputs = Vec::new();
        for piece in gather(services.runner.jobs.map(&pieces, &assemble))? {
            if cubin::has_functions(&piece.blob) {
                return Ok(None);
            }
            log.spills.extend(piece.facts.spills);
            log.said = log.said.and(piece.facts.said);
            inputs.push(("a piece".as_ref(), piece.blob));
        }
        let linking = Linking { unit: self.unit, arch: self.arch, inputs, mode: Mode::Cubins };
        Ok(Some(Entry { facts: log, blob: linking.run(services)?.blob }))
    }
}
