//! Which languages a text is in, as far as its stems need it.
//!
//! Outside the Latin script, the script nearly says it. Inside, a text is English unless it has
//! more of another language's frequent words, letters and endings. A short text may fit several,
//! and then gets them all.

use std::collections::HashMap;
use std::sync::LazyLock;

use frostem::Stemmer;
use serde::{Deserialize, Serialize};
use strum::EnumString;
use unicode_normalization::UnicodeNormalization;

use super::function_words::FunctionWords;
use super::stop_words;
use crate::limits::{LANGUAGE_WORDS, MAX_TERM_CHARS};

/// At least one word in this many must point to a language.
const WORDS_A_SIGN: usize = 10;

/// Endings count among this many first words. A longer text has frequent words enough.
const ENDING_WORDS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Script {
    Latin,
    Greek,
    Cyrillic,
    Armenian,
    Hebrew,
    Arabic,
    Devanagari,
    Tamil,
}

impl Script {
    pub(super) fn of(c: char) -> Option<Self> {
        Some(match c {
            'a'..='z' | 'A'..='Z' | '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => Self::Latin,
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Self::Greek,
            '\u{400}'..='\u{52f}' => Self::Cyrillic,
            '\u{530}'..='\u{58f}' => Self::Armenian,
            '\u{590}'..='\u{5ff}' | '\u{fb1d}'..='\u{fb4f}' => Self::Hebrew,
            '\u{600}'..='\u{6ff}' | '\u{fb50}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                Self::Arabic
            }
            '\u{900}'..='\u{97f}' => Self::Devanagari,
            '\u{b80}'..='\u{bff}' => Self::Tamil,
            _ => return None,
        })
    }
}

pub(super) struct Language {
    /// Its place in the table.
    pub(super) number: u8,
    pub(super) name: &'static str,
    pub(super) script: Script,
    /// Snowball has none for Hebrew.
    pub(super) stemmer: Option<Stemmer>,
    letters: &'static str,
    pub(super) words: &'static str,
    endings: &'static str,
}

pub(super) static TABLE: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let lines = include_str!("languages.txt").lines();
    let mut table = Vec::new();
    for line in lines.filter(|line| !line.starts_with('#')) {
        let columns: Vec<_> = line.split('|').map(str::trim).collect();
        let [name, script, letters, words, endings] = columns[..] else {
            unreachable!("a line of the table has five columns");
        };
        table.push(Language {
            number: table.len() as u8,
            name,
            script: script.parse().expect("the table names known scripts"),
            stemmer: Stemmer::try_from_name(name).ok(),
            letters,
            words,
            endings,
        });
    }
    table
});

/// A set of the table's languages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Languages(u64);

impl Languages {
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn add(&mut self, language: &Language) {
        self.0 |= 1 << language.number;
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'static Language> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            if rest == 0 {
                return None;
            }
            let number = rest.trailing_zeros();
            rest &= rest - 1;
            TABLE.get(number as usize)
        })
    }
}

/// What points to which languages of the Latin script.
#[derive(Default)]
struct Signs {
    words: HashMap<&'static str, Frequent>,
    letters: HashMap<char, Languages>,
    endings: HashMap<&'static str, Languages>,
}

/// Where a word is frequent.
#[derive(Clone, Copy, Default)]
struct Frequent {
    in_english: bool,
    in_others: Languages,
}

static SIGNS: LazyLock<Signs> = LazyLock::new(|| {
    let mut signs = Signs::default();
    for word in stop_words::all() {
        signs.words.entry(word).or_default().in_english = true;
    }
    for language in TABLE.iter().filter(|it| it.script == Script::Latin) {
        for word in language.words.split_whitespace() {
            signs.words.entry(word).or_default().in_others.add(language);
        }
        for letter in language.letters.chars() {
            signs.letters.entry(letter).or_default().add(language);
        }
        for ending in language.endings.split_whitespace() {
            signs.endings.entry(ending).or_default().add(language);
        }
    }
    signs
});

impl Signs {
    /// The languages that have every letter of `word` that English lacks, if it has one.
    fn by_letters(&self, word: &str) -> Languages {
        let letters = word.chars().filter(|c| !c.is_ascii());
        let sets = letters.map(|c| self.letters.get(&c).map_or(0, |set| set.0));
        Languages(sets.reduce(|both, set| both & set).unwrap_or(0))
    }

    fn by_ending(&self, word: &str) -> Languages {
        let mut found = Languages::default();
        let starts = word.char_indices().rev().skip(2).take(3);
        for (start, _) in starts.filter(|(start, _)| *start >= 3) {
            if let Some(languages) = self.endings.get(&word[start..]) {
                found = found.with(*languages);
            }
        }
        found
    }
}

/// What the words of a text in the Latin script point to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Latin {
    English,
    Others(Languages),
    /// Nothing, as with most titles.
    Unknown,
}

impl Latin {
    pub(super) fn of(text: &str) -> Self {
        let signs = &*SIGNS;
        let mut scores = [0; u64::BITS as usize];
        let mut english = 0;
        let mut words = 0;
        let mut word = String::new();
        for token in text.split_whitespace().take(LANGUAGE_WORDS) {
            if !read_word(token, &mut word) {
                continue;
            }
            words += 1;
            let mut languages = signs.by_letters(&word);
            if let Some(frequent) = signs.words.get(word.as_str()) {
                english += usize::from(frequent.in_english);
                languages = frequent.in_others;
            } else if english == 0 && words <= ENDING_WORDS {
                languages = languages.with(signs.by_ending(&word));
            }
            for language in languages.iter() {
                scores[usize::from(language.number)] += 1;
            }
        }
        let best = scores.into_iter().max().unwrap_or(0);
        if best <= english || best * WORDS_A_SIGN < words {
            return if english > 0 {
                Self::English
            } else {
                Self::Unknown
            };
        }
        let mut languages = Languages::default();
        for (language, score) in TABLE.iter().zip(scores) {
            // In a short text, one word more or less is chance.
            if score > english && (4 * score >= 3 * best || score + 1 >= best) {
                languages.add(language);
            }
        }
        Self::Others(languages)
    }
}

/// Puts `token` into `word` in lower case, and says whether it is a word of prose in the Latin
/// script. `de_DE` and `/en/` are not.
fn read_word(token: &str, word: &mut String) -> bool {
    let is_punctuation = |c: char| ".,;:!?()\"*¿¡«»„“”".contains(c);
    let is_letter = |c: char| Script::of(c) == Some(Script::Latin);
    let token = token.trim_matches(|c: char| !c.is_ascii_alphabetic() && is_punctuation(c));
    word.clear();
    if token.is_empty() || token.len() > MAX_TERM_CHARS {
        return false;
    }
    if token.is_ascii() {
        word.push_str(token);
        word.make_ascii_lowercase();
        return word.bytes().all(|byte| byte.is_ascii_lowercase());
    }
    // The lower case of `İ` has a dot of its own.
    let lower = token.nfc().flat_map(char::to_lowercase);
    word.extend(lower.filter(|c| *c != '\u{307}'));
    word.chars().all(is_letter)
}

/// The languages outside the Latin script that `text` has words of.
pub(super) fn by_script(text: &str) -> Languages {
    let mut languages = Languages::default();
    if text.is_ascii() {
        return languages;
    }
    let mut scripts = Vec::new();
    for script in text.chars().filter_map(Script::of) {
        if script != Script::Latin && !scripts.contains(&script) {
            scripts.push(script);
        }
    }
    for language in TABLE.iter().filter(|it| scripts.contains(&it.script)) {
        let letters: Vec<_> = language.letters.chars().collect();
        if letters.is_empty() || text.contains(&letters[..]) {
            languages.add(language);
        }
    }
    languages
}

/// Whether its frequent words are those of English.
pub(crate) fn is_english(text: &str) -> bool {
    Latin::of(text) == Latin::English && by_script(text).is_empty()
}

/// What most of a text is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub(super) enum Tongue {
    English,
    /// Another language of the Latin script.
    Foreign,
    OtherScript,
    /// It has too few ordinary words to tell.
    Unknown,
}

impl Tongue {
    pub(super) fn of(text: &str) -> Self {
        if !text.is_ascii() {
            let letters = text.chars().filter(|c| c.is_alphabetic());
            let is_latin = |c: &char| Script::of(*c) == Some(Script::Latin);
            if 2 * letters.clone().filter(is_latin).count() < letters.count() {
                return Self::OtherScript;
            }
        }
        match Latin::of(text) {
            Latin::English => Self::English,
            // An ending alone may be chance, as in "pasta recipe".
            Latin::Others(languages)
                if !text.is_ascii() || FunctionWords(languages).are_in(text) =>
            {
                Self::Foreign
            }
            Latin::Others(_) | Latin::Unknown => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_fits_a_set_and_names_stemmers() {
        assert!(TABLE.len() <= u64::BITS as usize);
        for language in TABLE.iter() {
            assert_eq!(language.stemmer.is_none(), language.name == "hebrew");
        }
    }

    #[test]
    fn a_foreign_name_or_a_locale_does_not_make_a_text_foreign() {
        for text in [
            "We met José at the café in Rio de Janeiro",
            "Set LANG to de_DE and open /de/la",
        ] {
            assert_eq!(Latin::of(text), Latin::English, "{text}");
        }
        assert_eq!(Latin::of("Kubernetes evicts pods"), Latin::Unknown);
    }
}
