//! Finding the words that mark how a text speaks.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match};

use super::marks::sections;
use crate::search::{content_words, plain_words};

/// From this character on, scripts are written without spaces.
const UNSPACED: char = '\u{2e80}';

struct Cue {
    family: &'static str,
    /// In the form that [`plain_words`] gives, with a space wherever a word must start or end.
    pattern: String,
    weight: f64,
}

impl Cue {
    fn new(family: &'static str, text: &str) -> Self {
        let words = plain_words(text);
        let is_spaced = words.chars().all(|c| c < UNSPACED);
        let pattern = if is_spaced {
            format!(" {words}{}", if text.ends_with('*') { "" } else { " " })
        } else {
            words
        };
        Self {
            family,
            pattern,
            weight: if text.starts_with('!') { 2.0 } else { 1.0 },
        }
    }

    fn is_stem(&self) -> bool {
        self.pattern.starts_with(' ') && !self.pattern.ends_with(' ')
    }
}

static CUES: LazyLock<Vec<Cue>> = LazyLock::new(|| {
    let mut cues = Vec::new();
    for (family, lines) in sections(include_str!("cues.txt")) {
        let texts = lines.lines().flat_map(|line| line.split(", "));
        let texts = texts.filter(|text| !text.is_empty());
        cues.extend(texts.map(|text| Cue::new(family, text)));
    }
    cues.sort_by(|a, b| (a.family, &a.pattern).cmp(&(b.family, &b.pattern)));
    cues.dedup_by(|a, b| a.family == b.family && a.pattern == b.pattern);
    cues
});

static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .build(CUES.iter().map(|cue| &cue.pattern))
        .expect("there are few cues")
});

fn cue_of(found: &Match) -> &'static Cue {
    &CUES[found.pattern().as_usize()]
}

/// Several texts as one, with the cues that it has.
pub(super) struct Prose {
    text: String,
    /// In the order of their cues. Two may share the space between them.
    finds: Vec<Match>,
}

impl Prose {
    pub(super) fn of(texts: &[&str]) -> Self {
        let padded = texts.iter().map(|text| format!(" {} ", plain_words(text)));
        let text: String = padded.collect();
        let mut finds: Vec<_> = FINDER.find_overlapping_iter(&text).collect();
        finds.sort_by_key(Match::pattern);
        Self { text, finds }
    }

    /// The weight of those of `family`. Each counts once.
    pub(super) fn cues(&self, family: &str) -> f64 {
        let alike = self.finds.chunk_by(|a, b| a.pattern() == b.pattern());
        let cues = alike.map(|finds| cue_of(&finds[0]));
        let own = cues.filter(|cue| cue.family == family);
        own.map(|cue| cue.weight).sum()
    }

    /// How many of its words say something, and are no cue of these families. With no spaces, two
    /// characters are a word.
    pub(super) fn words_beside(&self, families: &[&str]) -> usize {
        let text = &self.text;
        let mut is_cue = vec![false; text.len()];
        for found in &self.finds {
            let cue = cue_of(found);
            if families.contains(&cue.family) {
                let ending = text[found.end()..].find(' ').filter(|_| cue.is_stem());
                is_cue[found.start()..found.end() + ending.unwrap_or(0)].fill(true);
            }
        }
        let left: String = text
            .char_indices()
            .map(|(at, c)| if is_cue[at] { ' ' } else { c })
            .collect();
        let weight = |word: &str| match word.chars().filter(|c| *c >= UNSPACED).count() {
            0 => content_words(word).len(),
            dense => dense.div_ceil(2),
        };
        left.split_whitespace().map(weight).sum()
    }
}
