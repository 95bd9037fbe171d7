//! From text to terms, the same way for documents and for queries.
//!
//! Case and accents are dropped. Scripts that are written without spaces, and Korean, whose endings
//! join their stems, give each character and each pair of neighbours. `src/main.rs` and `readFile`
//! give their parts, and also the pairs of parts, so that the whole ranks above its parts
//! scattered. A terminal's colour codes are no part of a word.

use std::borrow::Cow;
use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::language::Languages;
use super::stems;
use super::stop_words::is_stop_word;
use crate::limits::MAX_TERM_CHARS;
use crate::model::Document;
use crate::text::{clip, without_escapes};

/// These start the terms that are not words, so that no pattern for words reaches them.
const ID_MARK: char = '\u{1}';
const PAIR_MARK: char = '\u{2}';
const SYMBOL_MARK: char = '\u{3}';
pub(super) const STEM_MARK: char = '\u{4}';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    /// A part of a word in camel case.
    Part,
    /// Two neighbouring words with no space between them.
    Pair,
    /// Something between spaces that has no letter or digit, or an emoji.
    Symbol,
    /// One character of a script without spaces, and whether it has no neighbour.
    Character {
        alone: bool,
    },
    Bigram,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Term<'a> {
    pub(super) text: &'a str,
    pub(super) shape: Shape,
}

/// The term for a whole id, whose case counts. A term holds no white space.
pub(super) fn of_id(id: &str) -> String {
    format!(
        "{ID_MARK}{}",
        id.replace(|c: char| c.is_ascii_whitespace(), "\u{0}")
    )
}

/// Visits each occurrence of a term in `document`, with its weight. Gives the languages that it has
/// stems in.
pub(super) fn of_document(document: &Document<'_>, mut visit: impl FnMut(&str, u32)) -> Languages {
    if let Some(id) = document.id {
        visit(&of_id(id), 1);
    }
    let parts = document.parts.iter();
    let texts: Vec<_> = parts
        .map(|(text, weight)| (without_escapes(text), *weight))
        .collect();
    for (text, weight) in &texts {
        split_shown(text, |term| visit(term.text, *weight));
    }
    stems::of_texts(&texts, visit)
}

/// Whether people leave `c` out as they please.
pub(super) fn is_optional(c: char) -> bool {
    match c {
        // Accents, the vowels of Arabic, and its stretching stroke.
        '\u{300}'..='\u{36f}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{640}' => true,
        // A soft hyphen, a joiner, and the choice between text and emoji.
        '\u{ad}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}' => true,
        // The points of Hebrew.
        '\u{591}'..='\u{5c7}' => is_combining_mark(c),
        _ => false,
    }
}

/// Compatibility forms become plain, and accents go from the scripts in which people leave them
/// out. Case stays.
pub(super) fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut normal = String::with_capacity(text.len());
    let mut rest = text;
    // ASCII stays as it is, unless a mark follows it.
    while let Some(first) = rest.bytes().position(|byte| !byte.is_ascii()) {
        let length = rest[first..].bytes().position(|byte| byte.is_ascii());
        let end = length.map_or(rest.len(), |length| first + length);
        let (plain, other) = rest[..end].split_at(first.saturating_sub(1));
        normal.push_str(plain);
        normal.extend(other.nfkd().filter(|c| !is_optional(*c)).nfc());
        rest = &rest[end..];
    }
    Cow::Owned(normal + rest)
}

/// Appends `word` in lower case, with the letters that have no plain form spelt as a plain keyboard
/// would.
pub(super) fn fold_case(word: &str, out: &mut String) {
    if word.is_ascii() {
        let start = out.len();
        out.push_str(word);
        return out[start..].make_ascii_lowercase();
    }
    for c in word.chars() {
        if c.is_ascii() {
            out.push(c.to_ascii_lowercase());
            continue;
        }
        for lower in c.to_lowercase() {
            match lower {
                'ß' => out.push_str("ss"),
                'æ' => out.push_str("ae"),
                'œ' => out.push_str("oe"),
                'ø' => out.push('o'),
                'ł' => out.push('l'),
                'đ' => out.push('d'),
                'ı' => out.push('i'),
                'ς' => out.push('σ'),
                other => out.push(other),
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Unspaced,
    Emoji,
    Other,
}

fn class(c: char) -> Class {
    if c.is_ascii() {
        return if c.is_ascii_alphanumeric() {
            Class::Letter
        } else {
            Class::Other
        };
    }
    if matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}') {
        return Class::Emoji;
    }
    if !c.is_alphanumeric() && !is_combining_mark(c) {
        return Class::Other;
    }
    match c {
        // Thai to Myanmar, Khmer, Tai, the scripts of East Asia with Hangul, and the later planes
        // of ideographs.
        '\u{e00}'..='\u{109f}'
        | '\u{1100}'..='\u{11ff}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{1950}'..='\u{1aaf}' => Class::Unspaced,
        '\u{2e80}'..='\u{a4cf}'
        | '\u{a980}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{3ffff}' => Class::Unspaced,
        _ => Class::Letter,
    }
}

pub(super) fn is_hangul(text: &str) -> bool {
    text.starts_with(|c| matches!(c, '\u{ac00}'..='\u{d7a3}'))
}

/// The words of `text` in lower case and without accents, with one space between them.
pub(crate) fn plain_words(text: &str) -> String {
    let mut folded = String::new();
    fold_case(&normalize(text), &mut folded);
    folded
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

pub(crate) type Words = HashSet<String, foldhash::fast::RandomState>;

/// The words of `text` that say something of its subject.
pub(crate) fn content_words(text: &str) -> Words {
    let mut words = Words::with_capacity_and_hasher(text.len().min(2000) / 10, <_>::default());
    let mut splitter = Splitter::new(|term: Term<'_>| {
        if matches!(term.shape, Shape::Word | Shape::Bigram) && !is_stop_word(term.text) {
            words.insert(term.text.to_owned());
        }
    });
    splitter.takes_words_whole = true;
    splitter.text(&without_escapes(text));
    words
}

/// Visits every term of `text`, in order.
pub(super) fn split(text: &str, visit: impl FnMut(Term<'_>)) {
    split_shown(&without_escapes(text), visit);
}

fn split_shown(text: &str, visit: impl FnMut(Term<'_>)) {
    Splitter::new(visit).text(text);
}

struct Splitter<F> {
    visit: F,
    term: String,
    /// The mark of a pair and the last word of this chunk, or nothing.
    previous: String,
    /// Whether parts and pairs are left out, which are most of the work.
    takes_words_whole: bool,
}

impl<F: FnMut(Term<'_>)> Splitter<F> {
    fn new(visit: F) -> Self {
        Self {
            visit,
            term: String::new(),
            previous: String::new(),
            takes_words_whole: false,
        }
    }

    fn text(mut self, text: &str) {
        for chunk in normalize(text).split(|c: char| c.is_whitespace() || c.is_control()) {
            self.chunk(chunk);
        }
    }

    fn chunk(&mut self, chunk: &str) {
        self.previous.clear();
        let mut rest = chunk;
        while let Some(first) = rest.chars().next().map(class) {
            let length = rest.find(|c| class(c) != first).unwrap_or(rest.len());
            let (run, after) = rest.split_at(length);
            match first {
                Class::Letter if self.takes_words_whole => self.emit(run, Shape::Word),
                Class::Letter => self.word(run),
                Class::Unspaced => self.unspaced(run),
                Class::Emoji => {
                    for emoji in run.split_inclusive(|_| true) {
                        self.symbol(emoji);
                    }
                }
                Class::Other if run.len() == chunk.len() => self.symbol(run),
                // The signs that make another name of a word: C++, C#.
                Class::Other if !self.previous.is_empty() && run.starts_with(['+', '#']) => {
                    let signs = run.find(|c| !matches!(c, '+' | '#')).unwrap_or(run.len());
                    self.pair(&run[..signs]);
                }
                Class::Other => {}
            }
            rest = after;
        }
    }

    fn emit(&mut self, word: &str, shape: Shape) {
        self.term.clear();
        fold_case(clip(word, MAX_TERM_CHARS), &mut self.term);
        (self.visit)(Term {
            text: &self.term,
            shape,
        });
    }

    fn word(&mut self, word: &str) {
        let mut start = 0;
        let mut before = ' ';
        let mut chars = word.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            // `readFile` and `HTTPServer` each have two parts.
            let ends_capitals = before.is_uppercase()
                && chars
                    .peek()
                    .is_some_and(|(_, next)| next.is_lowercase() && *next != 's');
            if c.is_uppercase() && (before.is_lowercase() || ends_capitals) {
                self.emit(&word[start..at], Shape::Part);
                self.pair(&word[start..at]);
                start = at;
            }
            before = c;
        }
        if start > 0 {
            self.emit(&word[start..], Shape::Part);
        }
        self.emit(word, Shape::Word);
        self.pair(&word[start..]);
    }

    fn pair(&mut self, word: &str) {
        let word = clip(word, MAX_TERM_CHARS);
        if !self.previous.is_empty() {
            self.previous.push(PAIR_MARK);
            fold_case(word, &mut self.previous);
            (self.visit)(Term {
                text: &self.previous,
                shape: Shape::Pair,
            });
            self.previous.clear();
        }
        self.previous.push(PAIR_MARK);
        fold_case(word, &mut self.previous);
    }

    fn symbol(&mut self, symbol: &str) {
        self.emit(&format!("{SYMBOL_MARK}{symbol}"), Shape::Symbol);
    }

    fn unspaced(&mut self, run: &str) {
        self.previous.clear();
        let mut before = None;
        for (at, c) in run.char_indices() {
            let end = at + c.len_utf8();
            let shape = Shape::Character {
                alone: run.len() == c.len_utf8(),
            };
            (self.visit)(Term {
                text: &run[at..end],
                shape,
            });
            if let Some(start) = before.replace(at) {
                (self.visit)(Term {
                    text: &run[start..end],
                    shape: Shape::Bigram,
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        super::split(text, |term| {
            terms.push(term.text.replace(char::is_control, "|"))
        });
        terms.join(" ")
    }

    #[test]
    fn code_gives_its_parts_and_their_pairs() {
        assert_eq!(terms("src/main.rs"), "src main |src|main rs |main|rs");
        assert_eq!(
            terms("HTTPServer URLs"),
            "http server httpserver |http|server urls"
        );
        assert_eq!(terms("--force && C++"), "force |&& c |c|++");
    }

    proptest::proptest! {
        #![proptest_config(crate::tests::seeded(500))]

        #[test]
        fn a_text_is_normalised_in_parts_as_it_is_whole(
            text in "[ ae=<A\u{a0}é\u{301}\u{338}\u{ad}\u{200d}ｶﾞ\u{3099}\u{1100}\u{1161}ﬁ]{0,12}"
        ) {
            use unicode_normalization::UnicodeNormalization;
            let whole: String = text.nfkd().filter(|c| !super::is_optional(*c)).nfc().collect();
            proptest::prop_assert_eq!(super::normalize(&text), whole);
        }
    }

    #[test]
    fn accents_and_widths_are_dropped_and_syllables_stay_whole() {
        assert_eq!(terms("Café ＡＢＣ Straße Łódź"), "cafe abc strasse lodz");
        assert_eq!(terms("部署auth 배포 ｶﾞ"), "部 署 部署 auth 배 포 배포 ガ");
    }
}
