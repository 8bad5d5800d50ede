//! Compares the emulator's arithmetic with the pseudocode in AMD's manuals for CDNA and RDNA 3.
//!
//! The `tinygrad` wheel has that text, and `cargo xtask amd` names its folder in `AMD_PSEUDOCODE`.

mod evaluate;
mod syntax;

use std::collections::BTreeMap;
use std::path::Path;

use amd_emulator::machine::meanings::{self, Inputs, Kind, Meaning};
use evaluate::{Manual, Scope, Value};
use fastrand::Rng;

const ROUNDS: usize = 300;

/// A line is like `  VOP2Op.V_ADD_F32_E32: 'text',`.
fn manual(generation: &str) -> Manual {
    let folder = std::env::var_os("AMD_PSEUDOCODE").unwrap();
    let file =
        std::fs::read_to_string(Path::new(&folder).join(generation).join("str_pcode.py")).unwrap();
    let entry = |line: &str| {
        let (name, text) = line.strip_prefix("  ")?.split_once('.')?.1.split_once(": ")?;
        let name = name.to_lowercase().replace("_e32", "").replace("_e64", "");
        Some((name, text[1..text.len() - 2].replace("\\n", "\n").replace("\\'", "'")))
    };
    file.lines().filter_map(entry).collect()
}

/// The manuals have no text for these, or the emulator differs on purpose, as `meanings/vector.rs` says.
fn is_exempt(name: &str) -> bool {
    name.ends_with(" clamp") || name.starts_with("v_accvgpr_") || name.starts_with("v_div_")
}

/// Gives edge cases and small numbers more often than chance would. No NaN is a signalling one.
fn sample(random: &mut Rng, kind: Kind) -> u64 {
    let bits = match random.u8(..4) {
        _ if matches!(kind, Kind::Float(_)) && random.bool() => {
            let edges =
                [0.0, -0.0, 0.5, -1.5, 2.5, 3e9, -3e9, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
            let small = random.f64() * 20.0 - 10.0;
            Value::Float(*edges.get(random.usize(..20)).unwrap_or(&small), kind.bits()).bits()
                as u64
        }
        0 => random.i64(-2..70) as u64,
        1 => (1u64 << random.u32(..kind.bits())).wrapping_sub(random.u64(..2)),
        _ => random.u64(..),
    };
    match kind {
        Kind::Float(width) if kind.float(bits).is_nan() => {
            Value::Float(f64::NAN, width).bits() as u64
        }
        _ => bits & (u64::MAX >> (64 - kind.bits())),
    }
}

/// Keeps to the inputs for which the pseudocode is meant to be exact.
fn narrow(name: &str, meaning: &Meaning, inputs: &mut Inputs) {
    if name.starts_with("v_ldexp") {
        inputs[1] = u64::from((inputs[1] as i32 % 200) as u32);
    } else if name.starts_with("s_bfe") {
        inputs[1] &= 0x001f_003f;
    } else if name.starts_with("v_frexp") && Value::of(meaning.inputs[0], inputs[0]).exponent() == 0
    {
        inputs[0] |= 1 << (meaning.inputs[0].bits() - 3);
    }
}

/// What the pseudocode gives: the destination's bits, and the flag.
fn by_manual(manual: &Manual, name: &str, meaning: &Meaning, inputs: Inputs) -> (u64, bool) {
    let text = &manual[name];
    // An operand is a source, a constant in the instruction, or else the destination.
    let mut places = match name {
        "v_fmamk_f32" => vec!["S0", "SIMM32", "S1"],
        _ if text.contains("SIMM16") && name.starts_with("s_cmpk") => vec!["S0", "SIMM16"],
        _ => ["S0", "S1", "S2", "SIMM16", "SIMM32"]
            .into_iter()
            .filter(|place| text.contains(place))
            .collect(),
    }
    .into_iter();
    let flag = if name.starts_with("s_") { "SCC" } else { "VCC" };
    let mut scope = Scope::new(manual);
    for (kind, bits) in meaning.inputs.iter().zip(inputs) {
        scope.set(if *kind == Kind::Flag { flag } else { places.next().unwrap_or("D0") }, bits);
    }
    scope.run(&syntax::parse(text));
    let flag = match meaning.result {
        None if flag == "VCC" => "D0",
        _ if text.contains("D1") => "D1",
        _ => flag,
    };
    (scope.get("D0"), scope.get(flag) & 1 == 1)
}

/// Describes the first inputs for which the two differ. Floats are compared by value, since the pseudocode's own `==`
/// does not tell the two zeros apart.
fn difference(manual: &Manual, name: &str, meaning: &Meaning) -> Option<String> {
    let mut random = Rng::with_seed(1);
    (0..ROUNDS).find_map(|_| {
        let mut inputs = [0; 4];
        inputs
            .iter_mut()
            .zip(&meaning.inputs)
            .for_each(|(input, kind)| *input = sample(&mut random, *kind));
        // The interpreter extends the 16 bits of this constant.
        if name.starts_with("s_cmpk") {
            inputs[1] = if name.ends_with("i32") {
                inputs[1] as i16 as u32 as u64
            } else {
                inputs[1] & 0xffff
            };
        }
        narrow(name, meaning, &mut inputs);
        let ((ours, our_flag), (theirs, their_flag)) =
            ((meaning.apply)(inputs), by_manual(manual, name, meaning, inputs));
        let is_same = meaning.result.is_none_or(|kind| match kind {
            Kind::Float(_) => {
                kind.float(ours) == kind.float(theirs)
                    || kind.float(ours).is_nan() && kind.float(theirs).is_nan()
            }
            _ => kind.integer(ours) == kind.integer(theirs),
        });
        (!is_same || meaning.sets_flag && our_flag != their_flag).then(|| {
            format!(
                "{name} of {inputs:x?} is {ours:x} and {our_flag}, not {theirs:x} and {their_flag}"
            )
        })
    })
}

#[test]
#[ignore = "`cargo xtask amd` fetches the pseudocode"]
fn each_meaning_is_the_manuals() {
    let mut checked = BTreeMap::new();
    for manual in ["cdna", "rdna3"].map(manual) {
        // An instruction that starts with `v_cmpx` compares as its `v_cmp` does.
        for name in manual.keys().filter(|name| !is_exempt(name) && !name.starts_with("v_cmpx")) {
            if let Some(meaning) = meanings::of(name) {
                let earlier = checked.remove(name).flatten();
                checked.insert(name.clone(), earlier.or(difference(&manual, name, &meaning)));
            }
        }
    }
    let unchecked = Vec::from_iter(
        meanings::names()
            .into_iter()
            .filter(|name| !is_exempt(name) && !checked.contains_key(*name)),
    );
    assert_eq!(unchecked, [""; 0]);
    println!("{} instructions were compared", checked.len());
    assert_eq!(Vec::from_iter(checked.into_values().flatten()).join("\n"), "");
}

#[test]
#[ignore = "`cargo xtask amd` fetches the pseudocode"]
fn a_wrong_meaning_is_found() {
    for (name, wrong) in [
        ("v_sub_u32", "v_subrev_u32"),
        ("s_add_u32", "s_add_i32"),
        ("v_cmp_nlt_f32", "v_cmp_ge_f32"),
    ] {
        assert!(
            difference(&manual("cdna"), name, &meanings::of(wrong).unwrap()).is_some(),
            "{name}"
        );
    }
}
