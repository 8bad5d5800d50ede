//! Instructions and modifiers by which one lane reads another's value.

use super::Result;
use super::instruction::Instruction;
use super::meanings::Kind;
use super::wave::{Wave, lanes_of};

pub const MODIFIERS: &[&str] = &[
    "row_mask",
    "bank_mask",
    "bound_ctrl",
    "quad_perm",
    "row_shl",
    "row_shr",
    "row_share",
    "row_xmask",
    "row_mirror",
    "row_half_mirror",
    "row_bcast",
    "wave_shl",
];
const WORD: Kind = Kind::Unsigned(32);

/// Where each lane's first operand comes from.
pub struct Route {
    pub written: u64,
    /// A lane with `None` reads zero.
    pub sources: [Option<usize>; 64],
}

impl Route {
    pub fn of(instruction: &Instruction, wave: &Wave) -> Result<Self> {
        let exec = wave.exec();
        let Some((rows, banks)) =
            instruction.number("row_mask").zip(instruction.number("bank_mask"))
        else {
            return Ok(Self { written: exec, sources: std::array::from_fn(Some) });
        };
        let mut route = Self { written: 0, sources: [None; 64] };
        for lane in
            lanes_of(exec).filter(|lane| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 1)
        {
            route.sources[lane] = source_of(instruction, lane)?
                .filter(|from| *from < wave.lanes && exec >> from & 1 == 1);
            route.written |=
                u64::from(route.sources[lane].is_some() || instruction.has("bound_ctrl")) << lane;
        }
        Ok(route)
    }
}

/// A row is 16 lanes.
fn source_of(instruction: &Instruction, lane: usize) -> Result<Option<usize>> {
    let (row, column) = (lane & !15, lane & 15);
    let pattern =
        MODIFIERS[3..].iter().find(|name| instruction.has(name)).ok_or("it has no pattern")?;
    let by = instruction.number(pattern).unwrap_or(0) as usize;
    Ok(match *pattern {
        "quad_perm" => instruction.item(pattern, lane % 4).map(|pick| (lane & !3) + pick),
        "row_shl" => (column + by < 16).then(|| lane + by),
        "row_shr" => (column >= by).then(|| lane - by),
        "row_share" => Some(row + by),
        "row_xmask" => Some(lane ^ by),
        "row_mirror" => Some(lane ^ 15),
        "row_half_mirror" => Some(lane ^ 7),
        // The last lane of the row, or of the two rows, before this one's.
        "row_bcast" => (lane & !by).checked_sub(1),
        _ => Some(lane + by),
    })
}

pub fn execute(instruction: &Instruction, wave: &mut Wave) -> Result {
    instruction.allow(&[&["op_sel"]])?;
    let places = Vec::from_iter(instruction.operands.iter().map(|operand| operand.place));
    let exec = wave.exec();
    let value = |index: usize, lane: usize| wave.read(places[index], WORD, lane) & 0xffff_ffff;
    let each = |compute: &dyn Fn(usize) -> u64| {
        Vec::from_iter(lanes_of(exec).map(|lane| (0, lane, compute(lane))))
    };
    let below = |lane: usize| (1u64 << lane) - 1;
    // Each has the index of an operand, a lane and the value for it.
    let writes = match instruction.name.as_str() {
        "v_readfirstlane_b32" => vec![(0, 0, value(1, lanes_of(exec).next().unwrap_or(0)))],
        "v_readlane_b32" => vec![(0, 0, value(1, value(2, 0) as usize % wave.lanes))],
        "v_writelane_b32" => vec![(0, value(2, 0) as usize % wave.lanes, value(1, 0))],
        "v_mbcnt_lo_u32_b32" => {
            each(&|lane| u64::from((value(1, lane) & below(lane)).count_ones()) + value(2, lane))
        }
        "v_mbcnt_hi_u32_b32" => each(&|lane| {
            u64::from((value(1, lane) << 32 & below(lane)).count_ones()) + value(2, lane)
        }),
        "v_swap_b32" => lanes_of(exec)
            .flat_map(|lane| [(0, lane, value(1, lane)), (1, lane, value(0, lane))])
            .collect(),
        // Two scalars have four bits for each column, which pick a lane of the other row.
        "v_permlanex16_b32" => each(&|lane| {
            let from = (lane & !15 ^ 16)
                + ((value(2, 0) | value(3, 0) << 32) >> (lane % 16 * 4) & 15) as usize;
            let [reads_inactive, reads_zero] =
                [0, 1].map(|index| instruction.item("op_sel", index) == Some(1));
            match exec >> from & 1 == 1 || reads_inactive {
                true => value(1, from),
                false if reads_zero => 0,
                false => value(0, lane),
            }
        }),
        _ => return Err("the instruction is not known".into()),
    };
    writes.into_iter().try_for_each(|(index, lane, bits)| wave.write(places[index], lane, bits))
}
