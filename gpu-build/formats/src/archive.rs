//! Reads the members of an `ar` archive, such as an rlib.

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;
const NAME_FIELD: std::ops::Range<usize> = 0..16;
const SIZE_FIELD: std::ops::Range<usize> = 48..58;

/// The content of each member, tables of symbols and names included.
pub fn members(archive: &[u8]) -> Result<Vec<&[u8]>, String> {
    let mut rest = archive.strip_prefix(MAGIC).ok_or("it is not an archive")?;
    let mut members = Vec::new();
    while !rest.is_empty() {
        members.push(take_member(&mut rest).ok_or("the archive is cut short or damaged")?);
    }
    Ok(members)
}

fn take_member<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let header = rest.split_off(..HEADER_BYTES)?;
    let size = number(&header[SIZE_FIELD])?;
    let member = rest.split_off(..size)?;
    // Headers start at even offsets.
    if size % 2 == 1 {
        rest.split_off_first();
    }
    // BSD's format puts a long name before the content.
    match header[NAME_FIELD].strip_prefix(b"#1/") {
        Some(name_length) => member.get(number(name_length)?..),
        None => Some(member),
    }
}

fn number(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.trim_end().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(name: &str, content: &str) -> String {
        let padding = if content.len() % 2 == 1 { "\n" } else { "" };
        format!("{name:<48}{:<10}`\n{content}{padding}", content.len())
    }

    #[test]
    fn members_of_both_formats_are_read_and_a_cut_one_is_refused() {
        let archive = format!("!<arch>\n{}{}", member("a.o/", "odd"), member("#1/4", "b.o\0even"));
        assert_eq!(members(archive.as_bytes()).unwrap(), [b"odd".as_slice(), b"even"]);
        assert!(members(&archive.as_bytes()[..archive.len() - 1]).is_err());
    }
}
