//! Works out the launch that covers a kernel's outputs. gpu-device has the twin of this, for the CPU.

use super::config::Launch;
use super::limits::{DEFAULT_BLOCK, Limits};
use crate::dim::Dim;
use crate::error::{Error, Limit};
use crate::parameter::{Cover, Unit};

const WARP: u32 = 32;

impl Limits {
    /// `outputs` has each one's owner, its rows and its columns.
    pub fn covering(
        &self,
        launch: &Launch,
        outputs: impl Iterator<Item = (Cover, u64, u64)> + Clone,
    ) -> Result<Launch, Error> {
        let has = |unit| outputs.clone().any(|(cover, ..)| cover.unit == unit);
        if outputs.clone().next().is_none() {
            return Err(self.nothing_to_cover());
        }
        let most = DEFAULT_BLOCK.min(self.max_threads);
        let (width, warps) = (most.clamp(1, WARP), (most / WARP).max(1));
        let block = self.required_block.unwrap_or(if has(Unit::Place) {
            Dim::from((width, warps))
        } else {
            Dim::from(width * warps)
        });
        let (threads, [block_x, block_y, block_z]) = (block.count(), block.0.map(u64::from));
        if has(Unit::WarpForRow) && !threads.is_multiple_of(WARP.into()) {
            let reason =
                format!("only whole warps can cover rows, and its blocks have {threads} threads");
            return Err(Error::invalid_launch(self.kernel, reason));
        }

        let (mut x, mut y, mut blocks) = (0, 1, 0);
        for (cover, rows, columns) in outputs.filter(|(_, rows, columns)| *rows > 0 && *columns > 0)
        {
            let (down, across) = (rows.div_ceil(cover.rows), columns.div_ceil(cover.columns));
            match cover.unit {
                Unit::Place => {
                    (x, y) =
                        (x.max(across.div_ceil(block_x)), y.max(down.div_ceil(block_y * block_z)))
                }
                Unit::Thread => blocks = blocks.max(across.div_ceil(threads)),
                Unit::WarpForRow => blocks = blocks.max(down.div_ceil(threads / u64::from(WARP))),
                Unit::BlockForRow => blocks = blocks.max(down),
                Unit::Block | Unit::BlockForTile => {
                    blocks = blocks.max(down.saturating_mul(across))
                }
            }
        }
        // Layers along z continue the rows.
        let [most_x, most_y, most_z] = self.device.max_grid.0;
        let z = y.div_ceil(most_y.into());
        let y = y.div_ceil(z);
        let x = x.max(blocks.div_ceil(y.saturating_mul(z)));
        self.within(Limit::GridX, x, most_x)?;
        self.within(Limit::GridZ, z, most_z)?;
        Ok(launch.with_shape(Dim([x, y, z].map(|size| size as u32)), block))
    }

    #[cold]
    pub(super) fn nothing_to_cover(&self) -> Error {
        let reason = "`Launch::cover` needs a kernel in Rust with a `Disjoint` or a `Disjoint2`, and from a bundle, one that \
            this release exported. Use `Launch::for_len` or `Launch::new`";
        Error::invalid_launch(self.kernel, reason.to_owned())
    }
}
