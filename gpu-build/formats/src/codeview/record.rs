//! The records of which CodeView is made, and the fields in them.

/// The bytes of a record that have not been read yet.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a [u8]);

pub(super) struct Record<'a> {
    pub kind: u16,
    pub fields: Fields<'a>,
    /// Where its fields start, in the bytes that were split.
    pub offset: usize,
}

/// Each record starts with its length and its kind.
pub(super) fn split(bytes: &[u8]) -> Option<Vec<Record<'_>>> {
    let mut rest = Fields(bytes);
    let mut records = Vec::new();
    while !rest.0.is_empty() {
        let length = rest.u16()?;
        let offset = bytes.len() - rest.0.len() + size_of::<u16>();
        let mut fields = Fields(rest.take(length.into())?);
        records.push(Record { kind: fields.u16()?, fields, offset });
    }
    Some(records)
}

impl<'a> Fields<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn skip(&mut self, count: usize) -> Option<&mut Self> {
        self.take(count)?;
        Some(self)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A small number stands for itself. Any other follows a code for its type.
    pub fn number(&mut self) -> Option<i128> {
        Some(match self.u16()? {
            small @ ..0x8000 => small.into(),
            0x8000 => i8::from_le_bytes(self.array()?).into(),
            0x8001 => i16::from_le_bytes(self.array()?).into(),
            0x8002 => self.u16()?.into(),
            0x8003 => i32::from_le_bytes(self.array()?).into(),
            0x8004 => self.u32()?.into(),
            0x8009 => i64::from_le_bytes(self.array()?).into(),
            0x800a => u64::from_le_bytes(self.array()?).into(),
            _ => return None,
        })
    }

    pub fn size(&mut self) -> Option<u64> {
        self.number()?.try_into().ok()
    }

    pub fn name(&mut self) -> Option<String> {
        let length = self.0.iter().position(|byte| *byte == 0)?;
        Some(String::from_utf8_lossy(&self.take(length + 1)?[..length]).into_owned())
    }

    /// Passes the padding after an entry of a list, and says whether another entry follows.
    pub fn has_next(&mut self) -> bool {
        while let [0xf0..=0xff, rest @ ..] = self.0 {
            self.0 = rest;
        }
        !self.0.is_empty()
    }
}
