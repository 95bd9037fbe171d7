//! A text of JSON as records: one document, or one value a line.

use relive_projections::text::Fault;
use serde_json::{Deserializer, Value};

/// Each value with the line on which it starts, or why that line cannot be read.
pub(super) type Records = Vec<(usize, Result<Value, Fault>)>;

fn fault(line: usize, cause: &serde_json::Error) -> Fault {
    let message = cause.to_string();
    let what = message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what);
    Fault::at(line, format!("invalid JSON at column {}: {what}", cause.column()))
}

pub(super) fn parse(text: &str) -> Records {
    // Values in a row, however they are laid out: a pretty-printed document, several of them, or sound lines.
    let (mut stream, mut records) = (Deserializer::from_str(text).into_iter::<Value>(), Records::new());
    let (mut line, mut counted) = (1, 0);
    let cause = loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        (line, counted) = (line + text[counted..start].matches('\n').count(), start);
        match stream.next() {
            None => return records,
            Some(Ok(value)) => records.push((line, Ok(value))),
            Some(Err(cause)) => break cause,
        }
    };
    let is_document = records.is_empty() && matches!(text.trim_start().lines().next().map(str::trim), Some("{" | "["));
    if is_document || text.trim_start().starts_with('[') {
        return vec![(cause.line(), Err(fault(cause.line(), &cause)))];
    }
    for (line, text) in (line..).zip(text[counted..].lines()) {
        // Files that were joined end to end have two values on a line, or a byte order mark before one.
        for value in Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
            let is_broken = value.is_err();
            records.push((line, value.map_err(|cause| fault(line, &cause))));
            if is_broken {
                break;
            }
        }
    }
    records
}
