//! The notes about an error that a command has printed.

use super::{Audience, Recalled};
use crate::error::Result;
use crate::model::Note;
use crate::search::{Among, best_by, weigh};
use crate::store::View;
use crate::subjects::notes::is_quoted;
use crate::subjects::runs::error_lines;

/// How many notes are read to see whether they have the error.
const CANDIDATES: usize = 20;

/// A note that does not quote the error must have this much of its words, and this many.
const LEAST_COVERAGE: f64 = 0.6;
const LEAST_WORDS: u32 = 3;

/// The notes of `audience` that have an error of `output`: as a signature, in their text, or by a
/// code that few others have. Best first.
pub fn about_error(view: &View<'_>, audience: &Audience, output: &str) -> Result<Vec<Recalled>> {
    let lines = error_lines(output);
    let groups = audience.groups();
    let weighed = weigh(view, &lines.join("\n"), Among::notes(&groups), None)?;
    let matched = weighed.weights().filter(|weight| weight.words > 0.0);
    let weights = best_by(matched, CANDIDATES, |weight| weight.words);

    let (mut signed, mut others) = (Vec::new(), Vec::new());
    for weight in weights {
        let found = view.found::<Note>(weight.seq)?;
        let signatures = &found.thing.memory.error_signatures;
        let text = found.thing.text();
        let quotes_it = lines.iter().any(|line| is_quoted(line, &text));
        let is_like_it = quotes_it || weight.coverage >= LEAST_COVERAGE;
        if signatures.iter().any(|it| is_quoted(it, output)) {
            signed.push(Recalled::of(found));
        } else if weight.has_rare_code || (is_like_it && weight.matched >= LEAST_WORDS) {
            others.push(Recalled::of(found));
        }
    }
    signed.extend(others);
    Ok(signed)
}
