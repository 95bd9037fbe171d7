//! Times and positions as people write them. Everything is in UTC, so that a replay reads them as its run did.

use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::{Error, Micros, Result, RunId, Seq, View, runs, text};

const DAY: i64 = 86_400_000_000;

const FORMS: &str = "give a seq (1042), a time (2026-03-01, 2026-03-01T09:30:00Z, yesterday, 2h ago) or RUN:STEP";

/// A time in milliseconds since 1970, as the research agent's tools give it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Millis(pub i64);

impl From<Micros> for Millis {
    fn from(time: Micros) -> Self {
        Self(time.0.div_euclid(1000))
    }
}

/// A time in RFC 3339, in UTC, to the microsecond.
pub fn rfc3339(time: Micros) -> String {
    format!("{:.6}", timestamp(time))
}

/// A reading beyond the calendar's range counts as its nearest end.
pub(crate) fn timestamp(time: Micros) -> Timestamp {
    Timestamp::from_microsecond(time.0).unwrap_or(if time.0 < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

pub(crate) fn date(time: Micros) -> Date {
    TimeZone::UTC.to_datetime(timestamp(time)).date()
}

pub(crate) fn in_utc(time: DateTime) -> Option<Micros> {
    TimeZone::UTC.to_timestamp(time).ok().map(|time| Micros(time.as_microsecond()))
}

/// A date, or a date and time, in RFC 3339 or the like. With no zone it is in UTC.
pub(crate) fn parse(text: &str) -> Option<Micros> {
    let is_dashed = text.as_bytes().get(4) == Some(&b'-');
    let instant = text.parse::<Timestamp>().ok().map(|instant| Micros(instant.as_microsecond()));
    instant.or_else(|| in_utc(text.parse().ok()?)).filter(|_| is_dashed)
}

/// A place in history, as a person names it: a seq, a time, or `RUN:STEP`.
#[derive(Debug, Clone)]
pub struct When(Form);

#[derive(Debug, Clone)]
enum Form {
    Head,
    Seq(Seq),
    Instant(Micros),
    /// The whole day that starts then.
    Day(Micros),
    DaysAgo(i64),
    Ago(Span),
    Step(RunId, usize),
}

impl From<Seq> for When {
    fn from(seq: Seq) -> Self {
        Self(Form::Seq(seq))
    }
}

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unreadable = || Error::invalid(format!("{} is not a position", text::quote(text)), FORMS);
        form(text.trim()).map(Self).ok_or_else(unreadable)
    }
}

fn form(text: &str) -> Option<Form> {
    let lower = text.to_ascii_lowercase();
    match lower.as_str() {
        "now" | "head" => return Some(Form::Head),
        "today" => return Some(Form::DaysAgo(0)),
        "yesterday" => return Some(Form::DaysAgo(1)),
        _ => {}
    }
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.parse().ok().map(|seq| Form::Seq(Seq(seq)));
    }
    if let Some(span) = lower.strip_suffix("ago").and_then(|span| span.trim().parse::<Span>().ok()) {
        return Some(Form::Ago(span.abs()));
    }
    if let Some(time) = parse(text) {
        return Some(if text.len() == "2026-03-01".len() { Form::Day(time) } else { Form::Instant(time) });
    }
    let (run, step) = text.rsplit_once(':')?;
    Some(Form::Step(RunId::new(run).ok()?, step.parse().ok()?))
}

impl When {
    /// The seq, if it was given as one.
    pub fn as_seq(&self) -> Option<Seq> {
        if let Form::Seq(seq) = self.0 { Some(seq) } else { None }
    }

    /// The end of the last commit that it covers, no later than `view`. A day counts to its end.
    pub fn resolve<'s>(&self, view: &View<'s>, now: Micros) -> Result<View<'s>> {
        view.at(self.position(view, now)?)
    }

    /// The position of [`When::resolve`], even if that is before the horizon.
    pub fn position(&self, view: &View<'_>, now: Micros) -> Result<Seq> {
        let seq = match (&self.0, self.period(now)?) {
            (_, Some((_, last))) => view.position_at(last)?,
            (Form::Seq(seq), _) => *seq,
            (Form::Step(run, step), _) => runs::step_seq(view, run.as_str(), *step)?,
            _ => view.position(),
        };
        Ok(view.at_any(seq)?.position())
    }

    /// The first seq that it covers, as a lower bound. A day counts from its start.
    pub fn first_seq(&self, view: &View<'_>, now: Micros) -> Result<Seq> {
        match (&self.0, self.period(now)?) {
            (_, Some((first, _))) => Ok(view.position_at(Micros(first.0.saturating_sub(1)))?.next()),
            (Form::Head, _) => Ok(view.position().next()),
            (Form::Seq(seq), _) if *seq == view.position().next() => Ok(*seq),
            _ => view.commit_start(self.position(view, now)?),
        }
    }

    /// The first and last microsecond of a time.
    fn period(&self, now: Micros) -> Result<Option<(Micros, Micros)>> {
        let day = |start: i64| Some((Micros(start), Micros(start + DAY - 1)));
        Ok(match &self.0 {
            Form::Instant(time) => Some((*time, *time)),
            Form::Day(start) => day(start.0),
            Form::DaysAgo(days) => day((now.0.div_euclid(DAY) - days) * DAY),
            Form::Ago(span) => {
                let then = TimeZone::UTC.to_datetime(timestamp(now)).checked_sub(*span).ok().and_then(in_utc);
                let then = then.ok_or_else(|| Error::invalid(format!("{span:#} ago is before the calendar"), FORMS))?;
                Some((then, then))
            }
            Form::Head | Form::Seq(_) | Form::Step(..) => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period(text: &str) -> (String, String) {
        let now = Micros("2026-03-10T12:00:00Z".parse::<Timestamp>().unwrap().as_microsecond());
        let (first, last) = text.parse::<When>().unwrap().period(now).unwrap().unwrap();
        (rfc3339(first), rfc3339(last))
    }

    #[test]
    fn a_day_runs_from_its_start_to_its_end() {
        let day = ("2026-03-09T00:00:00.000000Z".to_owned(), "2026-03-09T23:59:59.999999Z".to_owned());
        assert_eq!(period("2026-03-09"), day);
        assert_eq!(period("Yesterday"), day);
    }

    #[test]
    fn instants_are_read_in_every_usual_spelling() {
        for text in ["2h ago", "2 hours ago", "120m ago", "2026-03-10T11:00:00+01:00", "2026-03-10 10:00"] {
            assert_eq!(period(text).1, "2026-03-10T10:00:00.000000Z", "{text}");
        }
        assert_eq!(period("1 month ago").1, "2026-02-10T12:00:00.000000Z");
    }

    #[test]
    fn a_run_may_hold_colons_and_nonsense_is_refused() {
        assert!(matches!(form("ci:nightly:3"), Some(Form::Step(run, 3)) if run.as_str() == "ci:nightly"));
        for text in ["", "-1", "1.5", "soon", "2026-13-01", "99999999999999999999999", ":3"] {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
    }
}
