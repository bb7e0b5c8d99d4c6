//! Names and strings as class files store them.

use std::fmt::{self, Write};

/// Text in modified UTF-8, which writes U+0000 as two bytes and each surrogate on its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    /// The UTF-16 code units. A damaged sequence gives an arbitrary unit.
    pub fn units(self) -> impl Iterator<Item = u16> + Clone + 'a {
        let mut bytes = self.0.iter().map(|&byte| u16::from(byte));
        std::iter::from_fn(move || {
            let first = bytes.next()?;
            let mut trailing = || bytes.next().unwrap_or(0) & 0x3f;
            Some(match first {
                0xc0..=0xdf => (first & 0x1f) << 6 | trailing(),
                0xe0..=0xef => first << 12 | trailing() << 6 | trailing(),
                _ => first,
            })
        })
    }

    /// Encodes UTF-16 code units.
    pub fn encode(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
        let units = units.into_iter();
        let mut bytes = Vec::with_capacity(units.size_hint().0);
        for unit in units {
            let trailing = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
            match unit {
                0x01..=0x7f => bytes.push(unit as u8),
                0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, trailing(0)]),
                _ => bytes.extend([0xe0 | (unit >> 12) as u8, trailing(6), trailing(0)]),
            }
        }
        bytes
    }

    /// The part of a class name before its last slash.
    pub fn package(self) -> Text<'a> {
        let end = self.0.iter().rposition(|&byte| byte == b'/');
        Text(&self.0[..end.unwrap_or(0)])
    }

    /// How many dimensions the type with this descriptor has.
    pub fn dimensions(self) -> usize {
        self.0.iter().take_while(|&&byte| byte == b'[').count()
    }

    /// A class name with dots for slashes.
    pub fn dotted(self) -> String {
        self.to_string().replace('/', ".")
    }
}

impl<'a> From<&'a str> for Text<'a> {
    /// Exact for text in U+0001 to U+FFFF; other text needs [`Text::encode`].
    fn from(text: &'a str) -> Self {
        Text(text.as_bytes())
    }
}

impl AsRef<[u8]> for Text<'_> {
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}

impl PartialEq<&str> for Text<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok(text) = str::from_utf8(self.0) {
            return formatter.pad(text);
        }
        char::decode_utf16(self.units())
            .try_for_each(|c| formatter.write_char(c.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn every_code_unit_survives_encoding() {
        let bytes = Text::encode(0..=u16::MAX);
        assert!(!bytes.contains(&0));
        assert!(Text(&bytes).units().eq(0..=u16::MAX));
    }

    #[test]
    fn surrogate_pairs_print_as_one_character() {
        let bytes = Text::encode("é\0😀".encode_utf16());
        assert_eq!(bytes.len(), 2 + 2 + 6);
        assert_eq!(Text(&bytes).to_string(), "é\0😀");
    }
}
