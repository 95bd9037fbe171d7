//! The messages that best answer a question.
//!
//! A line of chat seldom stands alone: the question is in one and the answer in the next. So each
//! message also has the words and the meaning of its neighbours, at a lower weight. The two scores
//! are of different scales, and are added as z-scores.

use std::collections::HashSet;

use relive_log::Seq;

use super::{Bounds, Dataset, Session, Spot};
use crate::error::Result;
use crate::search::{Meaning, Weight, content_words, neighbours, weigh_threads};
use crate::store::View;

/// What it adds, in standard deviations, that the question names a message's sender.
const NAMED_SENDER: f64 = 1.5;

/// The places within `bounds` that bear on `question`, best first, and how many messages had no
/// vector.
pub fn rank(
    view: &View<'_>,
    dataset: &Dataset,
    question: &str,
    bounds: &Bounds,
    meaning: Option<Meaning<'_>>,
) -> Result<(Vec<(Spot, f64)>, usize)> {
    let threads: Vec<_> = dataset
        .sessions
        .iter()
        .filter(|session| bounds.has_session(session))
        .map(|session| thread(session, bounds))
        .collect();
    let weighed = weigh_threads(view, question, &threads, meaning)?;
    let weights: Vec<_> = weighed.weights().collect();

    let by_words = z_scores(weights.iter().map(|weight| Some(weight.words)).collect());
    let by_meaning = z_scores(
        (0..weights.len())
            .map(|at| nearness(&weights, at))
            .collect(),
    );
    let named = named_in(question, dataset);
    let mut ranked = Vec::new();
    for (at, weight) in weights.iter().enumerate() {
        let (place, sender) = &dataset.places[&weight.seq];
        let is_named = sender
            .as_deref()
            .is_some_and(|sender| named.contains(sender));
        if weight.words > 0.0 || weight.meaning.is_some() || is_named {
            let bonus = if is_named { NAMED_SENDER } else { 0.0 };
            ranked.push((*place, by_words[at] + by_meaning[at] + bonus));
        }
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    Ok((ranked, weighed.unembedded))
}

/// The messages of `session` that are within `bounds`, as they were said. Where times tie, as when
/// a whole sitting has one, that is the order of the file.
fn thread(session: &Session, bounds: &Bounds) -> Vec<Seq> {
    let mut said: Vec<_> = session
        .messages
        .iter()
        .filter(|(_, time)| bounds.has_time(*time))
        .map(|(seq, time)| (*time, *seq))
        .collect();
    said.sort_unstable();
    said.into_iter().map(|(_, seq)| seq).collect()
}

/// The weighted mean of a message's cosine and those of its neighbours. `None` if it has no vector.
fn nearness(weights: &[Weight], at: usize) -> Option<f64> {
    let mut sum = weights[at].meaning?;
    let mut shares = 1.0;
    for (other, share) in neighbours(weights, at) {
        if let Some(cosine) = weights[other].meaning {
            sum += cosine * share;
            shares += share;
        }
    }
    Some(sum / shares)
}

/// The ids of the participants whose names share a word with `question`.
fn named_in<'d>(question: &str, dataset: &'d Dataset) -> HashSet<&'d str> {
    let asked = content_words(question);
    dataset
        .names
        .iter()
        .filter(|(_, name)| !content_words(name).is_disjoint(&asked))
        .map(|(id, _)| id.as_str())
        .collect()
}

/// A value that is missing counts as the mean.
fn z_scores(values: Vec<Option<f64>>) -> Vec<f64> {
    let count = values.iter().flatten().count().max(1) as f64;
    let mean = values.iter().flatten().sum::<f64>() / count;
    let squares = values
        .iter()
        .flatten()
        .map(|value| (value - mean) * (value - mean));
    let deviation = (squares.sum::<f64>() / count).sqrt();
    values
        .into_iter()
        .map(|value| value.map_or(0.0, |value| (value - mean) / deviation.max(1e-9)))
        .collect()
}
