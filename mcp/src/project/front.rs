//! Writing front matter, so that what a person wrote in it stays as they wrote it.

use indexmap::IndexMap;
use relive_projections::text::Page;
use serde_json::{Value, json};

pub(super) type Front = IndexMap<String, Value>;

fn read(yaml: &str) -> Option<Front> {
    Page::parse(&format!("---\n{yaml}---\n")).ok()?.front
}

/// The YAML of `front`. From the file that it replaces it keeps each entry that has not changed, and every comment.
pub(super) fn write(front: &Front, replaced: &str) -> String {
    let plain = || front.iter().map(|(name, value)| line(name, value)).collect();
    let (mut written, last_comments) = entries(replaced);
    if written.is_empty() {
        return plain();
    }
    let mut yaml = String::new();
    for (name, value) in front {
        let was = written.shift_remove(name).unwrap_or_default();
        yaml += &was.comments;
        yaml += &if was.value.as_ref() == Some(value) { was.text } else { commented(line(name, value), &was.text) };
    }
    yaml.extend(written.into_values().map(|gone| gone.comments).chain([last_comments]));
    Some(yaml).filter(|yaml| read(yaml).as_ref() == Some(front)).unwrap_or_else(plain)
}

/// Each comment in an entry costs one reading of it.
const MAX_COMMENTED_BYTES: usize = 16 << 10;

/// The `new` entry with the comments of the `old`. One on its first line stays there, and those further in go above it.
fn commented(mut new: String, old: &str) -> String {
    let (mut above, mut start) = (String::new(), 0);
    let value = (old.len() <= MAX_COMMENTED_BYTES && old.contains('#')).then(|| read(old)).flatten();
    for line in old.split_inclusive('\n').filter(|_| value.is_some()) {
        // It is a comment if the entry reads the same without it.
        let is_comment = |at: &usize| {
            line[..*at].chars().next_back().is_none_or(char::is_whitespace)
                && read(&[&old[..start + at], "\n", &old[start + line.len()..]].concat()) == value
        };
        if let Some(comment) = line.match_indices('#').map(|(at, _)| at).find(is_comment).map(|at| &line[at..]) {
            let trailing = new.replacen('\n', &format!(" {comment}"), 1);
            match start == 0 && read(&trailing) == read(&new) {
                true => new = trailing,
                false => above += comment,
            }
        }
        start += line.len();
    }
    above + &new
}

#[derive(Default)]
struct Written {
    /// The lines of comment, and the blank ones, above it.
    comments: String,
    text: String,
    value: Option<Value>,
}

/// The entries of a file's front matter by name, and the comments after the last.
fn entries(file: &str) -> (IndexMap<String, Written>, String) {
    let lines = file.lines().skip_while(|line| line.trim() != "---").skip(1);
    let (mut all, mut comments) = (Vec::<Written>::new(), String::new());
    for line in lines.take_while(|line| line.trim_end() != "---").map(|line| format!("{line}\n")) {
        match all.last_mut() {
            _ if line.starts_with(['#', '\n']) => comments += &line,
            Some(entry) if line.starts_with([' ', '\t', '-', ']', '}']) => {
                entry.text.extend([std::mem::take(&mut comments), line]);
            }
            _ => all.push(Written { comments: std::mem::take(&mut comments), text: line, value: None }),
        }
    }
    // An entry that refers to another does not read by itself.
    let named = all.into_iter().map(|entry| match read(&entry.text).and_then(|mut front| front.pop()) {
        Some((name, value)) => (name, Written { value: Some(value), ..entry }),
        None => (entry.text.split(':').next().unwrap_or_default().into(), entry),
    });
    (named.collect(), comments)
}

/// In YAML's usual style where that reads back the same, and else as JSON, which is YAML too.
fn line(name: &str, value: &Value) -> String {
    let entry = Front::from([(name.to_owned(), value.clone())]);
    yaml_serde::to_string(&entry)
        .ok()
        .filter(|yaml| !yaml.contains("\n...") && read(yaml).as_ref() == Some(&entry))
        .unwrap_or_else(|| format!("{}: {value}\n", json!(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_unchanged_entries_stay_as_they_were_written() {
        let file = "---\n# ask first\ntitle: \"A\" # short\ntags: [a, b]\n\n# in days\ndue: 3\n# old\ngone: 1\nhow: |\n  x\n\n  # y\n# end\n---\n# Body\n";
        let mut front = Page::parse(file).unwrap().front.unwrap();
        front.shift_remove("gone");
        front.extend([("due".into(), json!(4)), ("new".into(), json!(true))]);
        let expected = "# ask first\ntitle: \"A\" # short\ntags: [a, b]\n\n# in days\ndue: 4\nhow: |\n  x\n\n  # y\nnew: true\n# old\n# end\n";
        assert_eq!(write(&front, file), expected);
        assert_eq!(write(&front, &format!("---\n{expected}---\n")), expected);
    }

    #[test]
    fn an_entry_that_changes_keeps_its_comments() {
        let file = "---\ndue: \"a # b\" # in days\ntags: # few\n  # first\n  - a # why\nhow: |\n  # text\n---\n";
        let front = Front::from([("due".into(), json!(4)), ("tags".into(), json!(["b"])), ("how".into(), json!(1))]);
        assert_eq!(write(&front, file), "due: 4 # in days\n# first\n# why\ntags: # few\n- b\nhow: 1\n");
    }

    #[test]
    fn an_entry_does_not_follow_the_anchor_that_it_referred_to() {
        let front = Front::from([("a".into(), json!(2)), ("b".into(), json!(1))]);
        assert_eq!(write(&front, "---\na: &n 1\n# same\nb: *n\n---\n"), "a: 2\n# same\nb: 1\n");
    }
}
