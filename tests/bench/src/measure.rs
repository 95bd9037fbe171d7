//! Taking turns, and reporting.

use std::time::Instant;

use anyhow::Result;

const ROUNDS: usize = 9;

pub(crate) fn print_header() {
    println!("| Work | relive | Peer | Peer's rate | Ratio (least to most) | Target |\n|---|---|---|---|---|---|");
}

/// How many times a second `work` does its `count` things.
pub(crate) fn rate(count: usize, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work()?;
    Ok(count as f64 / started.elapsed().as_secs_f64())
}

/// The least, the median and the most.
fn spread(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [values[0], values[values.len() / 2], values[values.len() - 1]]
}

/// Runs both sides in each round, swapping who starts, and prints a row. Each side gives a rate.
pub(crate) fn compare(
    work: &str,
    target: f64,
    mut ours: impl FnMut() -> Result<f64>,
    (peer, mut theirs): (&str, impl FnMut() -> Result<f64>),
) -> Result<()> {
    let round = |round: usize| {
        Ok(if round.is_multiple_of(2) {
            (ours()?, theirs()?)
        } else {
            theirs().and_then(|theirs| Ok((ours()?, theirs)))?
        })
    };
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    let [least, ratio, most] = spread(rounds.iter().map(|(ours, theirs)| ours / theirs).collect());
    let (ours, theirs) = rounds.into_iter().unzip();
    let (ours, theirs) = (spread(ours)[1], spread(theirs)[1]);
    let verdict = if ratio >= target { "met" } else { "missed" };
    println!(
        "| {work} | {ours:.0}/s | {peer} | {theirs:.0}/s | {ratio:.2}× ({least:.2} to {most:.2}) | {target}×, {verdict} |"
    );
    Ok(())
}
