//! From a file's bytes to its text, whatever editor saved it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Fault;

/// Decodes UTF-8, UTF-16 or UTF-32, with or without a byte order mark, or else Windows-1252. The second value is a
/// warning, where the encoding was a guess.
pub fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Option<Fault>), Fault> {
    let broken = |name: &str| Fault::new(format!("it is not valid {name}; save it as UTF-8"));
    let (text, warning) = match bytes {
        [0xFF, 0xFE, 0, 0, rest @ ..] => (utf32(rest, u32::from_le_bytes).ok_or_else(|| broken("UTF-32"))?, None),
        [0, 0, 0xFE, 0xFF, rest @ ..] => (utf32(rest, u32::from_be_bytes).ok_or_else(|| broken("UTF-32"))?, None),
        _ => match Encoding::for_bom(bytes).or_else(|| unmarked_utf16(bytes)) {
            Some((encoding, mark)) => {
                let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
                (text.ok_or_else(|| broken(encoding.name()))?, None)
            }
            None => eight_bit(bytes)?,
        },
    };
    match text.find('\0') {
        Some(at) => Err(Fault::at(line_of(&text.as_bytes()[..at]), "it holds a NUL byte, so it is not a text file")),
        None => Ok((text, warning)),
    }
}

fn utf32(bytes: &[u8], number: fn([u8; 4]) -> u32) -> Option<Cow<'static, str>> {
    let (units, []) = bytes.as_chunks() else { return None };
    units.iter().map(|unit| char::from_u32(number(*unit))).collect()
}

/// The files that relive reads start with ASCII, which in UTF-16 has a zero in every other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    match bytes {
        [1..=255, 0, 1..=255, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=255, 0, 1..=255, ..] => Some((UTF_16BE, 0)),
        _ => None,
    }
}

fn eight_bit(bytes: &[u8]) -> Result<(Cow<'_, str>, Option<Fault>), Fault> {
    let line = match std::str::from_utf8(bytes) {
        Ok(text) => return Ok((text.into(), None)),
        Err(error) => line_of(&bytes[..error.valid_up_to()]),
    };
    // Western text has single accented letters among plain ones. Anything else would be read as nonsense.
    let is_partly_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    let is_another_script = bytes.windows(4).any(|run| run.iter().all(|byte| !byte.is_ascii()));
    if is_partly_utf8 || is_another_script {
        return Err(Fault::at(line, "it is not valid UTF-8, and its encoding cannot be told; save it as UTF-8"));
    }
    let warning = Fault::at(line, "it is not UTF-8, and was read as Windows-1252; save it as UTF-8 if that is wrong");
    Ok((WINDOWS_1252.decode_without_bom_handling(bytes).0, Some(warning)))
}

fn line_of(before: &[u8]) -> usize {
    1 + before.iter().filter(|&&byte| byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let text = "id: café\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let wide: Vec<u8> = format!("\u{feff}{text}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
        for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &little, &big, &wide] {
            assert_eq!(decode(bytes), Ok((text.into(), None)));
        }
        let (guessed, warning) = decode(b"id: caf\xe9\n").unwrap();
        assert_eq!((&*guessed, warning.unwrap().line), (text, Some(1)));
    }

    #[test]
    fn text_that_would_be_misread_is_refused_with_its_line() {
        for bytes in [&b"caf\xc3\xa9\ncut \xc3"[..], b"a\n\xef\xf0\xe8\xe2\xe5\xf2", b"text\nand\0nul"] {
            assert_eq!(decode(bytes).unwrap_err().line, Some(2));
        }
    }
}
