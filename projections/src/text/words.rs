//! Cutting, counting and comparing plain texts, and putting them into messages.

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

/// The first `chars` characters of `text`.
pub fn clip(text: &str, chars: usize) -> &str {
    if text.len() <= chars {
        return text;
    }
    text.char_indices()
        .nth(chars)
        .map_or(text, |(end, _)| &text[..end])
}

/// The start of a text, on one line, with an ellipsis if there is more.
pub fn brief(text: &str, chars: usize) -> String {
    // Even a text that is mostly white space has its first words in this much.
    let words = squeeze(clip(text, 20 * chars));
    let shown = clip(&words, chars);
    if shown.len() < words.len() {
        format!("{shown}…")
    } else {
        words
    }
}

/// `text` with each run of white space as one space, and none at its ends.
pub fn squeeze(text: &str) -> String {
    let mut squeezed = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        squeezed.push_str(word);
        squeezed.push(' ');
    }
    squeezed.pop();
    squeezed
}

/// A name with its white space squeezed, and its accents composed, so that it is the same from any
/// keyboard.
pub fn name(text: &str) -> String {
    squeeze(text).nfc().collect()
}

pub(crate) fn first_line(text: &str) -> Option<String> {
    text.lines().next().map(str::to_owned)
}

/// `text` in pieces of at most `chars` characters.
pub(crate) fn pieces(mut text: &str, chars: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = clip(text, chars);
        text = &text[piece.len()..];
        (!piece.is_empty()).then_some(piece)
    })
}

/// The start of a SHA-256 of several texts.
pub(crate) fn digest(texts: impl IntoIterator<Item = impl AsRef<str>>) -> u64 {
    let mut hash = Sha256::new();
    for text in texts {
        let text = text.as_ref();
        hash.update((text.len() as u64).to_le_bytes());
        hash.update(text);
    }
    hash.finalize()
        .first_chunk()
        .copied()
        .map_or(0, u64::from_le_bytes)
}

/// A user's text for a message: in quotes, on one line, and not too long.
pub fn quote(text: &str) -> String {
    let shown = clip(text, 200);
    let mut escaped = String::new();
    for c in shown.chars() {
        if c.is_control() {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    if shown.len() < text.len() {
        escaped.push('…');
    }
    format!("\"{escaped}\"")
}

/// A count with its noun: `1 entity`, `2 entities`.
pub fn count(count: usize, noun: &str) -> String {
    if count == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

/// Names up to three of `known` that are spelt like `given`.
pub fn did_you_mean(
    given: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Option<String> {
    let given = clip(given.trim(), 100).to_lowercase();
    let allowed = (given.chars().count() / 3).clamp(1, 3);
    let mut near = Vec::new();
    for name in known {
        let lower = clip(name.as_ref(), 200).to_lowercase();
        let apart = lower.len().abs_diff(given.len());
        let distance = if apart <= 3 * allowed {
            edits_between(&given, &lower)
        } else {
            apart
        };
        if distance <= allowed || (given.len() >= 3 && lower.starts_with(&given)) {
            near.push((distance, name.as_ref().to_owned()));
        }
    }
    if near.is_empty() {
        return None;
    }
    near.sort();
    let names: Vec<_> = near.iter().take(3).map(|(_, name)| quote(name)).collect();
    Some(format!("did you mean {}?", names.join(" or ")))
}

/// How many characters must be added, dropped, changed or swapped to make one text the other.
pub fn edits_between(one: &str, other: &str) -> usize {
    strsim::osa_distance(one, other)
}
