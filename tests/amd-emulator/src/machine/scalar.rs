//! Instructions that a wavefront runs once for all its lanes: branches, arithmetic and loads.

use super::instruction::{Instruction, Place, is_about_timing};
use super::meanings::{Kind, Meaning};
use super::wave::{EXEC, VCC, Wave};
use super::{Pause, Result, memory};

const ADDRESS: Kind = Kind::Unsigned(64);

pub fn execute(instruction: &Instruction, wave: &mut Wave) -> Result<Option<Pause>> {
    instruction.allow(&[&["offset", "glc", "dlc"]])?;
    let place = |index| instruction.operand(index).map(|operand| operand.place);
    match (instruction.name.as_str(), &instruction.meaning) {
        (name, Some(meaning)) if name.contains("_saveexec") => {
            change_exec(instruction, meaning, wave)?
        }
        (_, Some(meaning)) => compute(instruction, meaning, wave)?,
        ("s_endpgm", _) => return Ok(Some(Pause::Ended)),
        ("s_barrier", _) => return Ok(Some(Pause::AtBarrier)),
        ("s_sleep", _) => return Ok(Some(Pause::ItsTurnIsOver)),
        ("s_getpc_b64", _) => wave.write(place(0)?, 0, wave.next)?,
        ("s_setpc_b64", _) => wave.next = wave.read(place(0)?, ADDRESS, 0),
        ("s_swappc_b64", _) => {
            let called = wave.read(place(1)?, ADDRESS, 0);
            let back = std::mem::replace(&mut wave.next, called);
            wave.write(place(0)?, 0, back)?;
        }
        (name, _) if is_about_timing(name) => {}
        (name, _) if name.contains("branch") => {
            if is_taken(name, wave)? {
                let words = wave.read(place(0)?, Kind::Signed(16), 0) as i16;
                wave.next = wave.next.wrapping_add_signed(4 * i64::from(words));
            }
        }
        (name, _) if name.starts_with("s_load_") => load(instruction, wave)?,
        _ => return Err("the instruction is not known".into()),
    }
    Ok(None)
}

fn is_taken(branch: &str, wave: &Wave) -> Result<bool> {
    Ok(match branch {
        "s_branch" => true,
        "s_cbranch_scc0" => !wave.scc,
        "s_cbranch_scc1" => wave.scc,
        "s_cbranch_execz" => wave.exec() == 0,
        "s_cbranch_execnz" => wave.exec() != 0,
        "s_cbranch_vccz" => wave.mask(wave.mask_at(VCC)) == 0,
        "s_cbranch_vccnz" => wave.mask(wave.mask_at(VCC)) != 0,
        _ => return Err("the branch is not known".into()),
    })
}

fn compute(instruction: &Instruction, meaning: &Meaning, wave: &mut Wave) -> Result {
    let destination = instruction.operand(0)?;
    let mut sources = instruction.operands.iter().skip(meaning.result.iter().count());
    let mut inputs = [0; 4];
    for (input, kind) in inputs.iter_mut().zip(&meaning.inputs) {
        *input = match kind {
            Kind::Flag => wave.scc.into(),
            _ => wave.read(sources.next().unwrap_or(&destination).place, *kind, 0),
        };
    }
    if instruction.name.starts_with("s_cmpk") && instruction.name.ends_with("i32") {
        inputs[1] = inputs[1] as i16 as u64;
    }
    let (result, flag) = (meaning.apply)(inputs);
    wave.scc = if meaning.sets_flag { flag } else { wave.scc };
    if meaning.result.is_some() { wave.write(destination.place, 0, result) } else { Ok(()) }
}

/// Saves the mask of active lanes, and joins it with the operand as the plain instruction would.
fn change_exec(instruction: &Instruction, meaning: &Meaning, wave: &mut Wave) -> Result {
    let exec =
        Place::Scalar { first: EXEC, count: if instruction.name.ends_with("64") { 2 } else { 1 } };
    let saved = wave.read(exec, ADDRESS, 0);
    let operand = wave.read(instruction.operand(1)?.place, ADDRESS, 0);
    let (active, flag) = (meaning.apply)([operand, saved, 0, 0]);
    wave.scc = flag;
    wave.write(exec, 0, active)?;
    wave.write(instruction.operand(0)?.place, 0, saved)
}

fn load(instruction: &Instruction, wave: &mut Wave) -> Result {
    let Place::Scalar { first, count } = instruction.operand(0)?.place else {
        return Err("it loads into no register".into());
    };
    let base = wave.read(instruction.operand(1)?.place, ADDRESS, 0);
    let offset = wave.read(instruction.operand(2)?.place, ADDRESS, 0) as i64
        + instruction.number("offset").unwrap_or(0);
    let address = base.wrapping_add_signed(offset) & !3;
    for (index, word) in wave.scalars[first..][..count].iter_mut().enumerate() {
        *word = memory::read(address + 4 * index as u64)?;
    }
    Ok(())
}
