//! The one launcher for kernels that a macro stamps out by type, such as `affine_f32`.
//!
//! The compiler's parameter types say what each member takes. The word that stands for a `{}` only
//! helps to pick, among those types, the one that the launcher is generic over.

use std::collections::HashMap;

use formats::symbol;
use model::digest::Digest;
use model::error::{self, Result};
use model::generic::{
    Choice, FAMILY_GAP, Generic, Kind, Launchers, MAX_FAMILY_GAPS, Member, Omission,
};
use model::interface::{Interface, Passing, Signature};
use model::types::{Scalar, Type};

use super::columns::{self, Column};
use super::type_arguments::TypeArguments;
use crate::sort::sort_by;

/// A kernel whose name fits the pattern.
struct Candidate<'a> {
    kernel: usize,
    signature: &'a Signature,
    /// What its name has for each gap.
    words: Vec<String>,
}

pub(super) fn add_all(
    patterns: &[String],
    interface: &Interface,
    types: &mut TypeArguments,
    launchers: &mut Launchers,
) -> Result<()> {
    let names =
        Vec::from_iter(interface.kernels.iter().map(|one| symbol::of_kernel(&one.signature)));
    let mut errors = Vec::new();
    for pattern in patterns {
        let mut candidates = candidates(pattern, patterns, &names, interface);
        if candidates.is_empty() {
            let problem = "no kernel of its module has such a name. `gpu-build inspect` lists them";
            errors.push(error::setting(format!("family({pattern:?})"), problem));
            continue;
        }
        let mut omissions = Vec::new();
        drop_misfits(&mut candidates, interface, &mut omissions);
        drop_strangers(&mut candidates, &mut omissions);
        // A twin's parameters must not shape the launcher, so it is made again without them.
        while !candidates.is_empty() {
            let mut generic = launcher(pattern, &candidates, types);
            let mut twins = columns::take_twins(&mut generic, interface);
            if twins.is_empty() {
                columns::add_arguments(&mut generic, self::columns(&candidates));
                launchers.generics.push(generic);
                break;
            }
            candidates.retain(|one| twins.iter().all(|twin| twin.kernel != one.kernel));
            omissions.append(&mut twins);
        }
        if let Some(Omission { kernel, reason }) =
            omissions.last().filter(|_| candidates.is_empty())
        {
            let name = &interface.kernels[*kernel].name;
            let problem = format!("no kernel is left for it. `{name}` is not, since {reason}");
            errors.push(error::setting(format!("family({pattern:?})"), problem));
        }
        for Omission { kernel, reason } in omissions {
            let reason = format!("it is not in the family `{pattern}`, since {reason}");
            launchers.omissions.push(Omission { kernel, reason });
        }
    }
    error::none_of(errors)
}

/// Lists the kernels that fit the pattern. Those whose words name types come first, then those with
/// short words.
fn candidates<'a>(
    pattern: &str,
    all_patterns: &[String],
    names: &[String],
    interface: &'a Interface,
) -> Vec<Candidate<'a>> {
    let literal_length = |pattern: &str| pattern.replace(FAMILY_GAP, "").len();
    let mut candidates = Vec::new();
    for (kernel, name) in names.iter().enumerate() {
        let Some(words) = words(pattern, name).filter(|_| !name.contains('<')) else { continue };
        // `gelu_erf_f32` belongs to `gelu_erf_{}`, and not to `gelu_{}`.
        let fits_better = |other: &String| {
            literal_length(other) > literal_length(pattern) && self::words(other, name).is_some()
        };
        if !all_patterns.iter().any(fits_better) {
            let signature = &interface.kernels[kernel].signature;
            candidates.push(Candidate { kernel, signature, words });
        }
    }
    let rank = |one: &Candidate| (unknown_words(&one.words), one.words.concat().len());
    sort_by(&mut candidates, &|a, b| rank(a).cmp(&rank(b)));
    candidates
}

/// What the name has for each gap. `cast_f8_e4m3_f32` fits `cast_{}_{}` in two ways, and the one
/// with more words that name types is taken.
fn words(pattern: &str, name: &str) -> Option<Vec<String>> {
    let Some((before, after)) = pattern.split_once(FAMILY_GAP) else {
        return (pattern == name).then(Vec::new);
    };
    let rest = name.strip_prefix(before)?;
    let mut best: Option<Vec<String>> = None;
    for (at, last) in rest.char_indices().take_while(|(_, c)| *c != ':') {
        let (word, rest) = rest.split_at(at + last.len_utf8());
        if let Some(mut words) = words(after, rest) {
            words.insert(0, word.to_owned());
            if best.as_ref().is_none_or(|best| unknown_words(&words) < unknown_words(best)) {
                best = Some(words);
            }
        }
    }
    best
}

fn unknown_words(words: &[String]) -> usize {
    words.iter().filter(|word| named_type(word).is_none()).count()
}

/// The type that a word commonly stands for in a kernel's name.
fn named_type(word: &str) -> Option<Choice> {
    let scalar = match word.replace('_', "").replace("fp", "f").as_str() {
        "bool" => Scalar::Bool,
        "f16" | "half" => Scalar::F16,
        "bf16" | "bfloat16" => Scalar::Bf16,
        "f32" | "float" => Scalar::F32,
        "f64" | "double" => Scalar::F64,
        "f8e4m3" => Scalar::F8E4M3,
        "f8e5m2" => Scalar::F8E5M2,
        "i8" => Scalar::Int(1),
        "i16" => Scalar::Int(2),
        "i32" => Scalar::Int(4),
        "i64" => Scalar::Int(8),
        "u8" => Scalar::Uint(1),
        "u16" => Scalar::Uint(2),
        "u32" => Scalar::Uint(4),
        "u64" => Scalar::Uint(8),
        _ => return None,
    };
    Some(Choice::One(Type::Scalar(scalar)))
}

/// Leaves out the kernels that are called in another way than the first.
fn drop_misfits(
    candidates: &mut Vec<Candidate>,
    interface: &Interface,
    omissions: &mut Vec<Omission>,
) {
    let outline = |signature: &Signature| {
        let is_pointer = |at: usize| matches!(signature.parameters[at].ty, Type::Pointer { .. });
        Vec::from_iter(signature.arguments().iter().map(|one| (one.passing, is_pointer(one.first))))
    };
    let first = &interface.kernels[candidates[0].kernel];
    let expected: Vec<(Passing, bool)> = outline(&first.signature);
    candidates.retain(|one| {
        let fits = outline(one.signature) == expected;
        if !fits {
            let reason = format!("it has other parameters than `{}`", first.name);
            omissions.push(Omission { kernel: one.kernel, reason });
        }
        fits
    });
}

/// Leaves out the kernels whose names say more than their types, as `log_sigmoid_f64` does for `log_{}`.
/// The launcher would otherwise give one of them for its type.
fn drop_strangers(candidates: &mut Vec<Candidate>, omissions: &mut Vec<Omission>) {
    for gap in 0..candidates[0].words.len() {
        let words = Vec::from_iter(candidates.iter().map(|one| one.words[gap].as_str()));
        let no_launcher = Generic::new(Vec::new(), Kind::Family(String::new()), Vec::new());
        // Where no parameter shows the type, each word becomes a type of its own.
        if words.is_empty() || best_column(&words, &columns(candidates), &no_launcher).is_none() {
            continue;
        }
        // In a family such as `axpy_s` and `axpy_d`, no word says what it stands for.
        let has_a_type =
            |word: &&str| word.split('_').chain([*word]).any(|part| named_type(part).is_some());
        if !words.iter().any(has_a_type) {
            continue;
        }
        candidates.retain(|one| {
            let word = &one.words[gap];
            let is_a_type = named_type(word).is_some() || spells_a_type(word, one.signature);
            if !is_a_type {
                let reason = format!("`{word}` is not the name of a type that it takes");
                omissions.push(Omission { kernel: one.kernel, reason });
            }
            is_a_type
        });
    }
}

/// Whether the word is part of a parameter's type, as `int64` is of `const int64_t*`.
fn spells_a_type(word: &str, signature: &Signature) -> bool {
    let plain = |text: &str| text.to_lowercase().replace("unsigned ", "u").replace(['_', ' '], "");
    signature.parameters.iter().any(|parameter| plain(&parameter.spelling).contains(&plain(word)))
}

fn columns(candidates: &[Candidate]) -> Vec<Column> {
    let mut columns = Column::all(&Vec::from_iter(candidates.iter().map(|one| one.signature)));
    columns.iter_mut().for_each(|column| column.is_generic = true);
    columns
}

/// The launcher with one type parameter for each gap, and as yet no arguments.
fn launcher(pattern: &str, candidates: &[Candidate], types: &mut TypeArguments) -> Generic {
    const NAMES: [&str; MAX_FAMILY_GAPS] = ["T", "U", "V", "W"];
    let members = candidates.iter().map(|one| Member::of(one.kernel)).collect();
    let mut generic = Generic::new(path(pattern), Kind::Family(pattern.to_owned()), members);
    let columns = columns(candidates);
    for (gap, name) in NAMES.into_iter().enumerate().take(candidates[0].words.len()) {
        let words: Vec<_> = candidates.iter().map(|one| one.words[gap].as_str()).collect();
        let choices = match best_column(&words, &columns, &generic) {
            Some(elements) => elements.to_vec(),
            // No parameter shows the type, as when all are `void*`. The words then stand for it.
            None => {
                let mut tag = |word| Choice::One(types.tag(word));
                words.iter().map(|word| named_type(word).unwrap_or_else(|| tag(*word))).collect()
            }
        };
        for (member, choice) in generic.members.iter_mut().zip(choices) {
            member.types.push(choice);
        }
        generic.type_parameters.push(name.to_owned());
    }
    generic
}

/// The types of the argument that follows these words most closely, if any does.
fn best_column<'a>(
    words: &[&str],
    columns: &'a [Column],
    so_far: &Generic,
) -> Option<&'a [Choice]> {
    let named: Vec<_> = words.iter().map(|word| named_type(word)).collect();
    let mut best = None;
    let mut most_agreeing = 0;
    for column in columns {
        let Some(elements) = &column.elements else { continue };
        let agreeing = elements.iter().zip(&named).filter(|(a, b)| Some(*a) == b.as_ref()).count();
        let is_taken = (0..so_far.type_parameters.len())
            .any(|index| so_far.members.iter().map(|member| &member.types[index]).eq(elements));
        let is_first_guess = best.is_none() && column.varies() && !is_taken;
        if (agreeing > most_agreeing || is_first_guess) && follows(elements, words, &named) {
            best = Some(&elements[..]);
            most_agreeing = agreeing;
        }
    }
    best
}

/// Whether each word has one type, and the words that name different types have different ones.
fn follows(elements: &[Choice], words: &[&str], named: &[Option<Choice>]) -> bool {
    let mut by_word = HashMap::new();
    let mut named_by_element = HashMap::new();
    elements.iter().enumerate().all(|(index, element)| {
        *by_word.entry(words[index]).or_insert(element) == element
            && named[index].as_ref().is_none_or(|named| {
                *named_by_element.entry(Digest::of_value(element)).or_insert(named) == named
            })
    })
}

/// `im2col_{}_fast` gives `im2col_fast`.
fn path(pattern: &str) -> Vec<String> {
    let separated = format!("_{FAMILY_GAP}");
    let name = pattern.replace(&separated, "").replace(&format!("{FAMILY_GAP}_"), "");
    symbol::segments(&name.replace(FAMILY_GAP, ""))
}
