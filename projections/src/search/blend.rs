//! Adding what is near in meaning to the hits of a search by words.

use std::collections::HashMap;

use super::query::{Hit, Hits, Query, search};
use super::question::{Among, Meaning, best_by, weigh};
use super::relevance::Bar;
use crate::error::Result;
use crate::model::Kind;
use crate::store::View;

/// Whether a model has anything to add to a query. To one, all numbers and codes are alike, and a
/// wildcard is nothing.
pub fn has_meaning(query: &Query<'_>) -> bool {
    let is_word = |word: &str| {
        word.contains(char::is_alphabetic) && !word.contains(|c: char| c.is_ascii_digit())
    };
    let has_wildcard = query.text.trim_end_matches('?').contains(['*', '?']);
    let is_embedded = |kind: &Kind| matches!(kind, Kind::Note | Kind::Entity);
    query.text.split_whitespace().any(is_word)
        && !has_wildcard
        && query.subjects.iter().any(is_embedded)
}

/// Like [`search`], but a note or an entity that is near in meaning gains its cosine's share of the
/// best score. Also gives how many of those had no vector.
pub fn search_with_meaning(
    view: &View<'_>,
    query: &Query<'_>,
    meaning: Meaning<'_>,
) -> Result<(Hits, usize)> {
    let mut hits = search(view, query)?;
    let has_notes = query.subjects.contains(&Kind::Note);
    let among = Among {
        groups: if has_notes { None } else { Some(&[]) },
        entities: query.subjects.contains(&Kind::Entity),
    };
    let weighed = weigh(view, query.text, among, Some(meaning))?;
    let bar = Bar::new(query.text, &weighed, Some(meaning));
    let near = weighed.weights().filter(|weight| {
        bar.trusts_meaning(weight) && weight.meaning.is_some() && bar.admits(weight)
    });
    let near = best_by(near, query.limit, |it| it.meaning.unwrap_or(0.0));

    let top = hits.best.first().map_or(1.0, |hit| hit.score.max(1.0));
    let places: HashMap<_, _> = hits.best.iter().map(|hit| hit.seq).zip(0..).collect();
    for weight in near {
        let gain = top * weight.meaning.unwrap_or(0.0).max(0.0);
        if let Some(&place) = places.get(&weight.seq) {
            let hit: &mut Hit = &mut hits.best[place];
            hit.score += gain;
            continue;
        }
        hits.total += usize::from(weight.matched == 0);
        hits.best.push(Hit {
            key: view.version(weight.seq)?.thing.key(),
            seq: weight.seq,
            score: gain,
        });
    }
    hits.best.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.best.truncate(query.limit);
    Ok((hits, weighed.unembedded))
}
