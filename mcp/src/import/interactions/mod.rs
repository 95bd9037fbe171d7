//! An interaction file: who said what to whom, as CSV, JSON or JSON Lines.

mod record;
mod table;
pub(crate) mod time;

use std::collections::HashSet;

use relive_projections::dataset::{self, Addition, Message, Source, short_hash};
use relive_projections::text::{Fault, count, quote};
use relive_projections::{Error, Micros, Result, Subject, Thing, View, rfc3339};
use serde_json::Value;

use record::{People, scalar};
use time::{DateOrder, Reading};

use super::records::Records;
use super::{Report, Sourced};

const LISTS: [&str; 6] = ["interactions", "messages", "records", "events", "items", "data"];

/// A file's records, and what its root says of them.
pub(super) struct File {
    root: Value,
    records: Records,
    /// Whether the records are the items of an array, and so have numbers and no lines.
    is_array: bool,
}

impl File {
    /// `json` is the text read as JSON. `None` if no record names a participant.
    pub(super) fn new(name: &str, text: &str, mut json: Records, report: &mut Report) -> Option<Self> {
        if !text.trim_start().starts_with(['{', '[']) || json.iter().all(|(_, record)| record.is_err()) {
            let mut warnings = Vec::new();
            if let Some(records) = table::parse(text, &mut warnings) {
                warnings.into_iter().for_each(|warning| report.warn(name, warning));
                return Some(Self { root: Value::Null, records, is_array: false });
            }
        }
        let items = match &mut json[..] {
            [(_, Ok(Value::Array(items)))] => Some(items),
            [(_, Ok(root))] => {
                LISTS.iter().find(|key| root[**key].is_array()).and_then(|key| root[*key].as_array_mut())
            }
            _ => None,
        };
        let file = match items.map(std::mem::take) {
            Some(items) => Self {
                records: (0..).zip(items.into_iter().map(Ok)).collect(),
                root: json.pop()?.1.ok()?,
                is_array: true,
            },
            None => Self { root: Value::Null, records: json, is_array: false },
        };
        let names_people =
            |record: &Value| record.as_object().is_some_and(|it| it.keys().any(|key| record::names_people(key)));
        ((file.is_array && file.records.is_empty())
            || file.records.iter().any(|(_, record)| record.as_ref().is_ok_and(names_people)))
        .then_some(file)
    }

    /// What the file adds to the dataset at `view`: its source, its participants and its messages.
    pub(super) fn read(
        self,
        view: &View<'_>,
        path: &str,
        order: Option<DateOrder>,
        report: &mut Report,
    ) -> Result<Vec<Sourced>> {
        let (name, is_array) = (path.rsplit(['/', '\\']).next().unwrap_or(path), self.is_array);
        let fault = |at: usize, cause: &str| {
            if is_array { Fault::new(format!("records[{at}]: {cause}")) } else { Fault::at(at, cause) }
        };
        let (mut source, mut people, mut read) = (Source::default(), People::default(), Vec::new());
        source.id = scalar(&self.root["id"]).unwrap_or_else(|| format!("dataset_{}", short_hash(name)));
        source.name = scalar(&self.root["name"]).unwrap_or_else(|| name.into());
        source.metadata = self.root["metadata"].as_object().cloned().unwrap_or_default();
        for (_, seq) in view.live(Subject::Party)? {
            if let Thing::Party(party) = view.version(seq)?.thing {
                people.merge(party);
            }
        }
        self.root["entities"].as_array().into_iter().flatten().for_each(|entity| drop(people.add(entity)));
        for (index, (at, record)) in self.records.into_iter().enumerate() {
            match record.and_then(|record| record::read(record, &mut people).map_err(|cause| fault(at, cause))) {
                Ok((message, time)) => read.push((index, at, message, time.map(|text| (time::read(&text), text)))),
                Err(fault) => report.skip(path, fault),
            }
        }
        let times = read.iter().filter_map(|(_, at, _, time)| Some((*at, time.as_ref()?)));
        let order = order.map_or_else(|| infer_order(times), Ok).map_err(|(at, cause)| {
            Error::invalid(
                format!("{path}, {}", fault(at, &cause)),
                "say which comes first with --date-order dmy or --date-order mdy",
            )
        })?;

        let (mut messages, mut places, mut ids, mut untimed, mut serials) =
            (Vec::new(), Vec::new(), HashSet::new(), 0, 0);
        for (index, at, mut message, time) in read {
            untimed += usize::from(time.is_none());
            serials += usize::from(matches!(time, Some((Reading::Serial(_), _))));
            message.time = time.and_then(|(reading, text)| {
                let cause = format!("the time {} cannot be read; the record is kept with none", quote(&text));
                settle(reading, order).ok_or_else(|| report.warn(path, fault(at, &cause))).ok()
            });
            let derived = message.id.is_empty();
            complete(&mut message, index, &source, name);
            if ids.insert(message.id.clone()) {
                messages.push((message, derived));
                places.push(at);
            } else {
                report.skip(
                    path,
                    fault(at, &format!("an earlier record has the id {}; give it its own", quote(&message.id))),
                );
            }
        }
        if messages.iter().all(|(message, _)| message.content.is_empty()) {
            report.warn(
                path,
                Fault::new("no record has any text; it is read from a key such as text, content or message"),
            );
        }
        let (additions, mut renamed, mut erased) = (dataset::additions(view, &messages)?, 0, 0);
        let sourced = |line, thing| Sourced::new(path, line, thing);
        let mut things: Vec<_> =
            people.by_id.into_values().map(Thing::from).chain([source.into()]).map(|it| sourced(None, it)).collect();
        for (((mut message, _), addition), at) in messages.into_iter().zip(additions).zip(places) {
            match addition {
                Addition::Known => {
                    report.unchanged += 1;
                    continue;
                }
                Addition::Erased => {
                    erased += 1;
                    continue;
                }
                Addition::Renamed(id) => (message.id, renamed) = (id, renamed + 1),
                Addition::New => {}
            }
            things.push(sourced((!is_array).then_some(at), message.into()));
        }
        for (records, cause) in [
            (untimed, "kept with no time, having none"),
            (serials, "with a number for a time, which was read as a spreadsheet's count of days"),
            (renamed, "with the id of another file's message, kept under this file's name and that id"),
            (erased, "with the id of an erased message, left out; to load one, give it another id"),
        ] {
            (records > 0).then(|| report.warn(path, Fault::new(format!("{} {cause}", count(records, "record")))));
        }
        Ok(things)
    }
}

/// The order that the dates themselves show. The error is the place of one that could be either, and why.
fn infer_order<'a>(times: impl Iterator<Item = (usize, &'a (Reading, String))>) -> Result<DateOrder, (usize, String)> {
    let (mut day_first, mut month_first, mut either) = (false, false, None);
    for (at, (reading, text)) in times {
        match reading {
            Reading::ByOrder([Some(_), None]) => day_first = true,
            Reading::ByOrder([None, Some(_)]) => month_first = true,
            Reading::ByOrder([Some(a), Some(b)]) if a != b => either = either.or(Some((at, text))),
            _ => {}
        }
    }
    match either.filter(|_| day_first == month_first) {
        Some((at, text)) => Err((at, format!("the date {} could have its day or its month first", quote(text)))),
        None => Ok(if day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst }),
    }
}

pub(crate) fn settle(reading: Reading, order: DateOrder) -> Option<Micros> {
    match reading {
        Reading::Certain(time) | Reading::Serial(time) => Some(time),
        Reading::ByOrder([day, month]) => {
            if order == DateOrder::DayFirst {
                day.or(month)
            } else {
                month.or(day)
            }
        }
        Reading::Unreadable => None,
    }
}

/// A time in the dataset's normal form, to the millisecond.
pub(crate) fn normal(time: Micros) -> String {
    let mut text = rfc3339(time);
    text.replace_range(text.len() - 4.., "Z");
    text
}

/// Fills in what its record did not give.
fn complete(message: &mut Message, index: usize, source: &Source, name: &str) {
    let time = message.time.map(normal).unwrap_or_default();
    let said = format!("{}|{time}|{}|{}|{index}", message.participants.join(","), message.kind, message.content);
    for (field, default) in [
        (&mut message.id, format!("interaction_{}", short_hash(&said))),
        (&mut message.locator, format!("records[{index}]")),
        (&mut message.label, name.into()),
        (&mut message.source, source.id.clone()),
    ] {
        if field.is_empty() {
            *field = default;
        }
    }
}
