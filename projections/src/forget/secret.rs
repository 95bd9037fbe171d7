//! A text that is to be erased, in each spelling that it can have in a store.

use std::collections::HashSet;
use std::fmt;

use unicode_normalization::UnicodeNormalization;

use crate::limits::MAX_SECRET_BYTES;
use crate::text::squeeze;
use crate::{Error, Result};

/// What takes the place of erased text.
pub const ERASED: &str = "[erased]";

/// How often text is put into JSON: a result inside a transcript's line inside a message, say.
const ESCAPES: usize = 3;

/// A result may show a text cut short, or laid out anew. This many of its characters in a row count as a piece of it.
const PIECE_CHARS: usize = 10;

/// It never prints.
#[derive(Clone)]
pub struct Secret {
    text: String,
    /// The longest first.
    spellings: Vec<String>,
    pieces: HashSet<Vec<char>>,
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// `text` as each kind of JSON writer would put it between quotes.
fn escaped(text: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(text).to_string();
    let plain = quoted[1..quoted.len() - 1].to_owned();
    let beyond = |is_escaped: fn(char) -> bool| -> String {
        let escape = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        plain.chars().map(|c| if is_escaped(c) { escape(c) } else { c.to_string() }).collect()
    };
    [beyond(|c| !c.is_ascii()), beyond(|c| "<>&".contains(c)), plain.replace('/', "\\/"), plain]
}

impl Secret {
    /// Refuses a text that is blank, over [`MAX_SECRET_BYTES`], or a part of [`ERASED`].
    pub fn new(text: &str) -> Result<Self> {
        crate::error::check_name("text to erase", text, MAX_SECRET_BYTES)?;
        if ERASED.contains(text) {
            return Err(Error::invalid(
                format!("the text is a part of {ERASED}, which would take its place"),
                "give a longer one",
            ));
        }
        let unix = text.replace("\r\n", "\n");
        let mut spellings =
            HashSet::from([text.into(), text.nfc().collect(), text.nfd().collect(), unix.replace('\n', "\r\n"), unix]);
        // Memories and titles are stored with their white space squeezed.
        spellings.extend(Some(squeeze(text)).filter(|squeezed| squeezed != text.trim()));
        for _ in 0..ESCAPES {
            spellings.extend(spellings.iter().flat_map(|it: &String| escaped(it)).collect::<Vec<_>>());
        }
        // As CSV and YAML quote it.
        spellings.extend([text.replace('"', "\"\""), text.replace('\'', "''")]);
        let mut spellings = Vec::from_iter(spellings);
        spellings.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        let chars = [text, &squeeze(text), &escaped(text)[3]].map(|text| text.chars().collect::<Vec<_>>());
        let pieces = chars.iter().flat_map(|chars| chars.windows(PIECE_CHARS));
        // Indentation is no piece of anything.
        let pieces = pieces.filter(|piece| piece.iter().filter(|c| c.is_alphanumeric()).count() * 2 > PIECE_CHARS);
        Ok(Self { text: text.into(), spellings, pieces: pieces.map(<[char]>::to_vec).collect() })
    }

    /// Whether it has more than one line.
    pub fn has_lines(&self) -> bool {
        self.text.contains('\n')
    }

    /// Whether `bytes` hold it, in any spelling.
    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.spellings.iter().any(|spelling| memchr::memmem::find(bytes, spelling.as_bytes()).is_some())
    }

    /// `text` with [`ERASED`] in its place.
    pub fn erase(&self, text: &str) -> String {
        self.spellings.iter().fold(text.into(), |text, spelling| text.replace(spelling, ERASED))
    }

    pub(super) fn number(&self) -> Option<serde_json::Number> {
        self.text.parse().ok()
    }

    /// `text` with [`ERASED`] in the place of its end, if that is the start of this one: a limit cut it there.
    pub(super) fn erase_start(&self, text: &str) -> String {
        let (whole, cut) = ([&self.text, &squeeze(&self.text)], text.trim_end_matches('…'));
        let starts = cut.char_indices().rev().take(self.text.len()).skip(PIECE_CHARS - 1).map(|(at, _)| at);
        let start = starts.filter(|at| whole.iter().any(|whole| whole.starts_with(&cut[*at..]))).min();
        start.map_or(text.into(), |at| format!("{}{ERASED}", &cut[..at]))
    }

    /// `text` with [`ERASED`] in the place of each run of its pieces.
    pub(super) fn erase_pieces(&self, text: &str) -> String {
        let (chars, mut kept, mut until) = (text.chars().collect::<Vec<_>>(), String::new(), None);
        for (at, c) in chars.iter().enumerate() {
            if chars.get(at..at + PIECE_CHARS).is_some_and(|piece| self.pieces.contains(piece)) {
                kept += if until < Some(at) { ERASED } else { "" };
                until = Some(at + PIECE_CHARS);
            } else if until <= Some(at) {
                kept.push(*c);
            }
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_however_it_was_escaped_or_cut() {
        let secret = Secret::new("pä\"ss/w\\rd\n<1>").unwrap();
        for text in [
            r#"pä\"ss/w\\rd\n<1>"#,
            r#"p\u00e4\"ss/w\\rd\r\n<1>"#,
            r#"pä\\\"ss\\/w\\\\rd\\n<1>"#,
            "pä\"\"ss/w\\rd\n<1>",
        ] {
            assert_eq!(secret.erase(&format!("a {text} b")), "a [erased] b", "{text}");
        }
        let key = Secret::new("sk-live-0123456789abcdefghij").unwrap();
        assert_eq!(
            key.erase_pieces("use sk-live-012345… or …789abcdefghij, not sk-"),
            "use [erased]… or …[erased], not sk-"
        );
    }
}
