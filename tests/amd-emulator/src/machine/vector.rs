//! Arithmetic in each active lane, with the modifiers that pick parts of the operands.

use half::f16;

use super::instruction::{Instruction, Operand, Place};
use super::meanings::{Kind, Meaning};
use super::wave::{EXEC, VCC, Wave, lanes_of};
use super::{Result, lanes};

const MODIFIERS: &[&str] = &["clamp", "op_sel", "dst_sel", "dst_unused", "src0_sel", "src1_sel"];
const OF_PACKED: &[&str] = &["op_sel", "op_sel_hi", "neg_lo", "neg_hi"];

/// What an instruction has computed, and not yet written.
pub struct Computed {
    /// The register, and the value for each lane that is written.
    values: Option<(Place, Vec<(usize, u64)>)>,
    flags: Option<(Place, u64)>,
}

impl Computed {
    pub fn write(self, wave: &mut Wave) -> Result {
        if let Some((place, values)) = self.values {
            values.into_iter().try_for_each(|(lane, bits)| wave.write(place, lane, bits))?;
        }
        self.flags.map_or(Ok(()), |(place, mask)| wave.write(place, 0, mask))
    }
}

pub fn execute(instruction: &Instruction, wave: &mut Wave) -> Result {
    match instruction.meaning {
        Some(_) => compute(instruction, wave)?.write(wave),
        None => lanes::execute(instruction, wave),
    }
}

pub fn compute(instruction: &Instruction, wave: &Wave) -> Result<Computed> {
    let meaning = instruction.meaning.as_ref().ok_or("the instruction is not known")?;
    if instruction.name.starts_with("v_pk_") || instruction.name.contains("_mix_") {
        return packed(instruction, meaning, wave);
    }
    instruction.allow(&[MODIFIERS, lanes::MODIFIERS])?;
    let mut operands = instruction.operands.iter().copied();
    let destination = meaning.result.and_then(|_| operands.next());
    let flag_place = match instruction.name.starts_with("v_cmpx") {
        true if crate::is_gfx9() => return Err("this form writes two masks".into()),
        true => Some(wave.mask_at(EXEC)),
        false => meaning.sets_flag.then(|| operands.next()).flatten().map(|operand| operand.place),
    };
    let mut sources = Vec::new();
    for (index, kind) in meaning.inputs.iter().enumerate() {
        let implied =
            if *kind == Kind::Flag { Some(wave.mask_at(VCC).into()) } else { destination };
        let operand = operands.next().or(implied).ok_or("an operand is missing")?;
        sources.push((operand, *kind, part_of_source(instruction, operand, index)));
    }

    let route = lanes::Route::of(instruction, wave)?;
    let (mut values, mut flags) = (Vec::new(), 0);
    for lane in lanes_of(route.written) {
        let mut inputs = [0; 4];
        for (index, &(operand, kind, part)) in sources.iter().enumerate() {
            let from = if index == 0 { route.sources[lane] } else { Some(lane) };
            inputs[index] = from.map_or(0, |from| read(wave, operand, kind, part, from));
        }
        let (bits, flag) = (meaning.apply)(inputs);
        flags |= u64::from(flag) << lane;
        if let Some((Operand { place, .. }, kind)) = destination.zip(meaning.result) {
            values.push((
                lane,
                placed(instruction, place, kind, bits, wave.read(place, kind, lane))?,
            ));
        }
    }
    Ok(Computed {
        values: destination.map(|operand| (operand.place, values)),
        flags: flag_place.map(|place| (place, flags)),
    })
}

/// The first bit and the width of what a selector such as `BYTE_1` names. `None` for the whole register.
fn selected(selector: &str) -> Option<(u32, u32)> {
    let (unit, index) = selector.split_once('_')?;
    let width = if unit == "BYTE" { 8 } else { 16 };
    Some((width * index.parse::<u32>().ok()?, width))
}

fn part_of_source(instruction: &Instruction, operand: Operand, index: usize) -> Option<(u32, u32)> {
    let is_high = match operand.place {
        Place::Vector { is_high_half: true, .. } => true,
        Place::Vector { .. } if !crate::is_gfx9() => false,
        _ => {
            instruction.item("op_sel", index) == Some(1)
                && instruction.item("op_sel", index + 1).is_some()
        }
    };
    let selector = ["src0_sel", "src1_sel"].get(index).and_then(|name| instruction.modifier(name));
    selector.and_then(selected).or(is_high.then_some((16, 16)))
}

fn read(wave: &Wave, operand: Operand, kind: Kind, part: Option<(u32, u32)>, lane: usize) -> u64 {
    if kind == Kind::Flag {
        return wave.mask(operand.place) >> lane & 1;
    }
    let mut bits = wave.read(operand.place, kind, lane);
    if let Some((first, width)) = part {
        let part =
            if operand.is_sign_extended { Kind::Signed(width) } else { Kind::Unsigned(width) };
        bits = part.integer(bits >> first) as u64;
    }
    with_sign(bits, kind, operand.is_absolute, operand.is_negated)
}

fn with_sign(bits: u64, kind: Kind, is_absolute: bool, is_negated: bool) -> u64 {
    let sign = |is_wanted: bool| u64::from(is_wanted) << (kind.bits() - 1);
    bits & !sign(is_absolute) ^ sign(is_negated)
}

/// The register's new value, which had the bits `old`.
fn placed(instruction: &Instruction, place: Place, kind: Kind, bits: u64, old: u64) -> Result<u64> {
    if let Some((first, width)) = instruction.modifier("dst_sel").and_then(selected) {
        let is_padded = instruction.modifier("dst_unused") == Some("UNUSED_PAD");
        return if is_padded {
            Ok((bits & ((1 << width) - 1)) << first)
        } else {
            Err("the other bits are not padded".into())
        };
    }
    let is_selected =
        crate::is_gfx9() && instruction.modifier("op_sel").is_some_and(|list| list.ends_with("1]"));
    Ok(match place {
        _ if kind.bits() > 16 => bits,
        Place::Vector { is_high_half, .. } if is_high_half || is_selected => {
            old & 0xffff | bits << 16
        }
        // gfx9 clears the other half, except in the forms that can choose a half.
        _ if crate::is_gfx9() && !instruction.name.starts_with("v_div_fixup") => bits,
        _ => old & 0xffff_0000 | bits,
    })
}

/// Two floats in a pair of registers, or an `f32` from operands of which some are `f16`.
fn packed(instruction: &Instruction, meaning: &Meaning, wave: &Wave) -> Result<Computed> {
    const SINGLE: Kind = Kind::Float(32);
    instruction.allow(&[OF_PACKED])?;
    let [destination, sources @ ..] = &instruction.operands[..] else {
        return Err("it has no operands".into());
    };
    if !instruction.name.ends_with("32") {
        return Err("the instruction is not known".into());
    }
    let is_set = |name, index| instruction.item(name, index) == Some(1);
    let apply = |input: &dyn Fn(usize, Operand) -> u64| {
        let mut inputs = [0; 4];
        sources
            .iter()
            .enumerate()
            .for_each(|(index, operand)| inputs[index] = input(index, *operand));
        (meaning.apply)(inputs).0
    };
    let value = |lane: usize| {
        let word = |operand: Operand, which: usize| {
            wave.read(operand.place, SINGLE, lane) >> (32 * which) & 0xffff_ffff
        };
        let chosen = |name, index, default| {
            word(sources[index], instruction.item(name, index).unwrap_or(default))
        };
        match instruction.name.as_str() {
            "v_pk_mov_b32" => chosen("op_sel", 0, 0) | chosen("op_sel", 1, 0) << 32,
            "v_fma_mix_f32" => apply(&|index, operand| match is_set("op_sel_hi", index) {
                true => {
                    let half = read(
                        wave,
                        operand,
                        Kind::Float(16),
                        is_set("op_sel", index).then_some((16, 16)),
                        lane,
                    );
                    f16::from_bits(half as u16).to_f32().to_bits().into()
                }
                false => read(wave, operand, SINGLE, None, lane),
            }),
            _ => {
                let low = apply(&|index, _| {
                    with_sign(chosen("op_sel", index, 0), SINGLE, false, is_set("neg_lo", index))
                });
                let high = apply(&|index, _| {
                    with_sign(chosen("op_sel_hi", index, 1), SINGLE, false, is_set("neg_hi", index))
                });
                low | high << 32
            }
        }
    };
    Ok(Computed {
        values: Some((
            destination.place,
            lanes_of(wave.exec()).map(|lane| (lane, value(lane))).collect(),
        )),
        flags: None,
    })
}
