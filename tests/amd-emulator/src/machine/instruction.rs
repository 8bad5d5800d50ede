//! Reads an instruction as LLVM prints it, such as `v_add_f32_e64 v0, -|v1|, 1.0 clamp`.

use super::Result;
use super::meanings::{self, Meaning};
use super::wave::{ACCUMULATORS, EXEC, M0, VCC};
use super::{PRIVATE_APERTURE, SHARED_APERTURE};

pub struct Instruction {
    /// The mnemonic, without the suffix for its encoding.
    pub name: String,
    pub operands: Vec<Operand>,
    /// Each name, with what follows its colon.
    modifiers: Vec<(String, String)>,
    pub meaning: Option<Meaning>,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub place: Place,
    pub is_negated: bool,
    pub is_absolute: bool,
    pub is_sign_extended: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Scalar {
        first: usize,
        count: usize,
    },
    Vector {
        first: usize,
        count: usize,
        is_high_half: bool,
    },
    /// A small integer, or a value with 64 bits.
    Integer(i64),
    /// 32 bits that follow the instruction.
    Literal(u32),
    Float(f64),
    /// `off` or `null`, which reads as zero.
    Nothing,
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self { place, is_negated: false, is_absolute: false, is_sign_extended: false }
    }
}

impl Instruction {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let encodings = ["_dpp", "_sdwa", "_e32", "_e64"];
        let name =
            encodings.iter().fold(name, |name, suffix| name.strip_suffix(suffix).unwrap_or(name));
        let name = name.replace("v_dual_", "v_");
        let (mut operands, mut modifiers) = (Vec::new(), Vec::new());
        if !is_about_timing(&name) {
            let mut pieces = Vec::from_iter(rest.split(", ").filter(|piece| !piece.is_empty()));
            let mut words = pieces.pop().into_iter().flat_map(|last| last.split(' '));
            operands =
                pieces.into_iter().chain(words.next()).map(operand).collect::<Result<_>>()?;
            let pairs = words.map(|word| word.split_once(':').unwrap_or((word, "")));
            modifiers = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        }
        let mut this = Self { name, operands, modifiers, meaning: None };
        // These forms compute as the plain instruction does, on other operands.
        let plain = this.name.replace("v_pk_", "v_").replace("_mix_", "_").replace("_saveexec", "");
        this.meaning = meanings::of(&(plain + if this.has("clamp") { " clamp" } else { "" }));
        Ok(this)
    }

    /// Fails for a modifier that is not among these, since it could change the meaning.
    pub fn allow(&self, known: &[&[&str]]) -> Result {
        let unknown = self
            .modifiers
            .iter()
            .find(|(name, _)| known.iter().all(|list| !list.contains(&name.as_str())));
        unknown.map_or(Ok(()), |(name, _)| Err(format!("the modifier `{name}` is not known")))
    }

    pub fn modifier(&self, name: &str) -> Option<&str> {
        self.modifiers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        integer(self.modifier(name)?)
    }

    /// The digit at this index of a modifier such as `op_sel:[0,1]`.
    pub fn item(&self, name: &str, index: usize) -> Option<usize> {
        self.modifier(name)?.as_bytes().get(1 + 2 * index).map(|digit| usize::from(digit - b'0'))
    }

    pub fn operand(&self, index: usize) -> Result<Operand> {
        self.operands.get(index).copied().ok_or_else(|| "an operand is missing".into())
    }
}

/// These only wait, give hints or keep caches in step. Here every instruction ends before the next begins.
pub fn is_about_timing(name: &str) -> bool {
    const STARTS: [&str; 10] = [
        "s_waitcnt",
        "s_nop",
        "s_delay_alu",
        "s_clause",
        "s_set_inst_prefetch",
        "s_setprio",
        "buffer_gl0_inv",
        "buffer_gl1_inv",
        "buffer_inv",
        "buffer_wbl2",
    ];
    // A message frees registers, or wakes a host that here never sleeps.
    name == "s_sendmsg" || STARTS.iter().any(|start| name.starts_with(start))
}

fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let size = digits
        .strip_prefix("0x")
        .map_or(digits.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())?;
    Some((size as i64).wrapping_mul(sign))
}

fn operand(text: &str) -> Result<Operand> {
    let inside = |start: &str, end: &str| text.strip_prefix(start)?.strip_suffix(end);
    let is_number = text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
    if let Some(rest) = inside("-", "").filter(|_| !is_number).or(inside("neg(", ")")) {
        Ok(Operand { is_negated: true, ..operand(rest)? })
    } else if let Some(rest) = inside("|", "|") {
        Ok(Operand { is_absolute: true, ..operand(rest)? })
    } else if let Some(rest) = inside("sext(", ")") {
        Ok(Operand { is_sign_extended: true, ..operand(rest)? })
    } else {
        let text = inside("lit(", ")").unwrap_or(text);
        place(text).map(Operand::from).ok_or_else(|| format!("the operand `{text}` is not known"))
    }
}

fn place(text: &str) -> Option<Place> {
    let scalar = |first, count| Place::Scalar { first, count };
    Some(match text {
        "off" | "null" => Place::Nothing,
        "vcc" => scalar(VCC, 2),
        "vcc_lo" => scalar(VCC, 1),
        "vcc_hi" => scalar(VCC + 1, 1),
        "exec" => scalar(EXEC, 2),
        "exec_lo" => scalar(EXEC, 1),
        "exec_hi" => scalar(EXEC + 1, 1),
        "m0" => scalar(M0, 1),
        "src_shared_base" => Place::Integer(i64::from(SHARED_APERTURE) << 32),
        "src_private_base" => Place::Integer(i64::from(PRIVATE_APERTURE) << 32),
        _ if text.starts_with(['s', 'v', 'a']) => {
            let (numbers, half) = text[1..].split_once('.').unwrap_or((&text[1..], ""));
            let numbers = numbers.trim_matches(['[', ']']);
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            let first: usize = first.parse().ok()?;
            let count = last.parse::<usize>().ok()? + 1 - first;
            match &text[..1] {
                "s" => scalar(first, count),
                "v" => Place::Vector { first, count, is_high_half: half == "h" },
                _ => Place::Vector { first: first + ACCUMULATORS, count, is_high_half: false },
            }
        }
        _ if text.contains('.') => Place::Float(text.parse().ok()?),
        _ => {
            let value = integer(text)?;
            u32::try_from(value)
                .ok()
                .filter(|_| text.starts_with("0x"))
                .map_or(Place::Integer(value), Place::Literal)
        }
    })
}
