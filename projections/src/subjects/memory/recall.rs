//! Finding the notes and entities that bear on a question, and the part of each that does.

use relive_log::Seq;

use crate::error::Result;
use crate::limits::WHOLE_MEMORY_BYTES;
use crate::model::{Entity, Found, Key, Note, Prose, Thing};
use crate::search::{Among, Bar, Meaning, Weighed, Weight, score, weigh};
use crate::store::View;
use crate::subjects::notes::Audience;

/// A long text may fail on its passages, so this many more are looked at than are wanted.
const SPARE_CANDIDATES: usize = 10;

/// What scores less than this share of the best is not worth its tokens beside that.
const LEAST_SHARE_OF_BEST: f64 = 0.45;

/// A thing that can be recalled.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Memory {
    Note(Box<Note>),
    Entity(Entity),
}

impl Memory {
    /// `None` for a thing of another kind.
    pub fn of(thing: Thing) -> Option<Self> {
        match thing {
            Thing::Note(note) => Some(Self::Note(Box::new(note))),
            Thing::Entity(entity) => Some(Self::Entity(entity)),
            _ => None,
        }
    }

    /// What names it.
    pub fn key(&self) -> Key {
        match self {
            Self::Note(note) => Key::Note(note.id),
            Self::Entity(entity) => entity.id.clone().into(),
        }
    }

    /// All that it says.
    pub fn text(&self) -> String {
        self.prose().text
    }

    fn prose(&self) -> Prose {
        match self {
            Self::Note(note) => note.prose(),
            Self::Entity(entity) => entity.prose(),
        }
    }
}

/// A memory that was found.
#[derive(Debug, Clone, PartialEq)]
pub struct Recalled {
    /// It.
    pub memory: Memory,
    /// The seq of its version.
    pub seq: Seq,
    /// The part to show, if it is too long to show whole.
    pub excerpt: Option<Excerpt>,
}

impl Recalled {
    /// All of a note.
    pub fn whole(found: Found<Note>) -> Self {
        Self {
            excerpt: None,
            memory: Memory::Note(Box::new(found.thing)),
            seq: found.seq,
        }
    }

    /// A note that was not found by what it says. A long one shows its start.
    pub fn of(found: Found<Note>) -> Self {
        let prose = found.thing.prose();
        let is_long = prose.text.len() > WHOLE_MEMORY_BYTES;
        Self {
            excerpt: is_long.then(|| Excerpt::of(&prose, 0)),
            ..Self::whole(found)
        }
    }
}

/// One passage of a memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Excerpt {
    /// Its words.
    pub text: String,
    /// The heading that it is under, unless it starts with that.
    pub heading: Option<String>,
    /// Its number, from 1.
    pub number: usize,
    /// How many passages there are.
    pub total: usize,
}

impl Excerpt {
    fn of(prose: &Prose, place: usize) -> Self {
        let passages = prose.passages();
        Self {
            text: passages[place].text.into(),
            heading: passages[place].heading.map(Into::into),
            number: place + 1,
            total: passages.len(),
        }
    }
}

/// The best `limit` memories of `audience` that bear on `question`, and how many had no vector.
pub fn recall(
    view: &View<'_>,
    audience: &Audience,
    question: &str,
    limit: usize,
    meaning: Option<Meaning<'_>>,
) -> Result<(Vec<Recalled>, usize)> {
    find(view, audience, question, limit, meaning, Bar::admits)
}

/// Like [`recall`], for a text that is no question to the memory, such as a prompt. So a memory
/// must be closer to it.
pub fn volunteer(
    view: &View<'_>,
    audience: &Audience,
    text: &str,
    limit: usize,
    meaning: Option<Meaning<'_>>,
) -> Result<(Vec<Recalled>, usize)> {
    let admits = |bar: &Bar, weight: &Weight| bar.admits(weight) && bar.is_cleared_by(weight);
    find(view, audience, text, limit, meaning, admits)
}

fn find(
    view: &View<'_>,
    audience: &Audience,
    question: &str,
    limit: usize,
    meaning: Option<Meaning<'_>>,
    admits: impl Fn(&Bar, &Weight) -> bool,
) -> Result<(Vec<Recalled>, usize)> {
    let among = Among {
        groups: Some(&audience.groups()),
        entities: true,
    };
    let weighed = weigh(view, question, among, meaning)?;
    let bar = Bar::new(question, &weighed, meaning);
    let candidates = weighed.best(view, &bar, limit + SPARE_CANDIDATES)?;
    let best = candidates.iter().map(score).fold(0.0, f64::max);
    let mut found = Vec::new();
    for weight in candidates {
        if found.len() == limit {
            break;
        }
        // Scores with a vector and without cannot be compared so closely.
        let is_outshone = weighed.unembedded == 0 && score(&weight) < LEAST_SHARE_OF_BEST * best;
        let has_every_word = weight.coverage > 0.99;
        let is_worth_a_look = !is_outshone || weight.has_rare_code || has_every_word;
        if is_worth_a_look
            && admits(&bar, &weight)
            && let Some((recalled, weight)) = examine(view, question, &weighed, weight)?
            && admits(&bar, &weight)
        {
            found.push(recalled);
        }
    }
    let unembedded = match meaning {
        Some(_) => weighed.unembedded,
        None => weighed.weights().len(),
    };
    Ok((found, unembedded))
}

/// A long text has most words somewhere, so it counts for those that one passage has.
fn examine(
    view: &View<'_>,
    question: &str,
    weighed: &Weighed,
    mut weight: Weight,
) -> Result<Option<(Recalled, Weight)>> {
    let seq = weight.seq;
    let Some(memory) = Memory::of(view.version(seq)?.thing) else {
        return Ok(None);
    };
    let prose = memory.prose();
    let mut excerpt = None;
    if prose.text.len() > WHOLE_MEMORY_BYTES {
        let (place, coverage) = weighed.best_passage(view, question, seq, &prose)?;
        weight.coverage = weight.coverage.min(coverage);
        excerpt = Some(Excerpt::of(&prose, place));
    }
    let recalled = Recalled {
        memory,
        seq,
        excerpt,
    };
    Ok(Some((recalled, weight)))
}
