//! Multiplies out the braces in a pattern such as `shift<{float,__half},{64,128}>`.

use crate::instance::split_list;

/// Braces may be inside braces, to this depth.
const MAX_DEPTH: usize = 16;

/// Text and choices, one after another.
pub struct Pattern<'a>(Vec<Piece<'a>>);

enum Piece<'a> {
    Text(&'a str),
    OneOf(Vec<Pattern<'a>>),
}

impl<'a> Pattern<'a> {
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        Self::parse_within(text, MAX_DEPTH)
    }

    fn parse_within(mut text: &'a str, depth: usize) -> Result<Self, &'static str> {
        let mut pieces = Vec::new();
        while let Some(open) = text.find(['{', '}']) {
            let close = open + closing_brace(&text[open..])?;
            let depth = depth.checked_sub(1).ok_or("its braces are nested too deeply")?;
            let parse = |choice| Self::parse_within(choice, depth);
            let choices: Vec<_> = split_list(&text[open + 1..close])
                .into_iter()
                .map(parse)
                .collect::<Result<_, _>>()?;
            if choices.is_empty() {
                return Err("`{}` has no choices. List them, as in `{float,double}`");
            }
            pieces.push(Piece::Text(&text[..open]));
            pieces.push(Piece::OneOf(choices));
            text = &text[close + 1..];
        }
        pieces.push(Piece::Text(text));
        Ok(Self(pieces))
    }

    /// Counts the texts that it expands to, without making them. The count saturates at
    /// `u128::MAX`.
    pub fn count(&self) -> u128 {
        let mut product = 1u128;
        for piece in &self.0 {
            if let Piece::OneOf(choices) = piece {
                let sum = choices.iter().map(Self::count).fold(0, u128::saturating_add);
                product = product.saturating_mul(sum);
            }
        }
        product
    }

    /// Expands the pattern. The last braces change fastest.
    pub fn expand(&self) -> Vec<String> {
        let mut texts = vec![String::new()];
        for piece in &self.0 {
            let endings = match piece {
                Piece::Text(text) => vec![(*text).to_owned()],
                Piece::OneOf(choices) => choices.iter().flat_map(Self::expand).collect(),
            };
            let extend = |text| endings.iter().map(move |ending| format!("{text}{ending}"));
            texts = texts.iter().flat_map(extend).collect();
        }
        texts
    }
}

/// The position of the brace that closes the one which the text starts with.
fn closing_brace(text: &str) -> Result<usize, &'static str> {
    let mut depth = 0usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 0 => return Err("it has a `}` without a `{`"),
            b'}' if depth == 1 => return Ok(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    Err("it has a `{` that is not closed")
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn braces_multiply_and_nest_and_keep_a_type_s_own_commas() {
        let pattern = Pattern::parse("k<{P<a,b>, {c,d}e},{1,2}>").unwrap();
        assert_eq!(pattern.count(), 6);
        let expected = ["k<P<a,b>,1>", "k<P<a,b>,2>", "k<ce,1>", "k<ce,2>", "k<de,1>", "k<de,2>"];
        assert_eq!(pattern.expand(), expected);
        for malformed in ["k<{1,2>", "k<1}>", "k<{}>", &("{".repeat(99) + &"}".repeat(99))] {
            assert!(Pattern::parse(malformed).is_err(), "{malformed}");
        }
    }
}
