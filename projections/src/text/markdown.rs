//! A markdown file with YAML front matter.

use indexmap::IndexMap;
use serde_json::Value;

use super::Fault;
use super::yaml::{self, Shape};

/// A file, split into its front matter and its body.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Page {
    /// The front matter in the order written, or `None` if the file has none.
    pub front: Option<IndexMap<String, Value>>,
    /// Every other line, those before the front matter included.
    pub body: String,
}

impl Page {
    /// The first line that is `---` opens the front matter, wherever it is, and the next closes it.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        // Old Mac editors end lines with a bare CR.
        let separator = if text.contains('\n') { '\n' } else { '\r' };
        let lines: Vec<_> =
            text.split_terminator(separator).map(|line| line.strip_suffix('\r').unwrap_or(line)).collect();
        if let Some(marker) = lines.iter().position(|line| line.starts_with("<<<<<<<")) {
            return Err(Fault::at(marker + 1, "it has an unresolved merge conflict; resolve it"));
        }
        let Some(open) = lines.iter().position(|line| line.trim() == "---") else {
            return Ok(Self { front: None, body: lines.join("\n") });
        };
        // An indented `---` under an opening that is not indented is a line of a block scalar.
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_fence = |at: &usize| lines[*at].trim() == "---";
        let close = (open + 1..lines.len()).filter(is_fence).find(|&at| indent(lines[at]) <= indent(lines[open]));
        let close = close.or_else(|| (open + 1..lines.len()).find(is_fence));
        let close = close.ok_or_else(|| Fault::at(open + 1, "the front matter is never closed; end it with `---`"))?;

        let node = yaml::parse(&(lines[open + 1..close].join("\n") + "\n"), open + 2)?;
        let front = match &node.shape {
            Shape::Map(entries) => entries.iter().map(|(key, node)| (key.clone(), node.to_value())).collect(),
            _ if node.is_null() => IndexMap::new(),
            _ => return Err(Fault::at(open + 2, "the front matter is not a list of `key: value` lines")),
        };
        let mut body = [&lines[..open], &lines[close + 1..]].concat();
        if body.first() == Some(&"") {
            body.remove(0);
        }
        Ok(Self { front: Some(front), body: body.join("\n") })
    }
}

#[cfg(test)]
mod tests {
    use super::Page;

    #[test]
    fn line_endings_and_text_before_the_front_matter_change_no_property() {
        let text = "<!-- note -->\n---\ntitle: a\nhow: |\n  x\n  ---\n  y\n---\n\nBody\n---\nmore\n";
        for ending in ["\n", "\r\n", "\r"] {
            let page = Page::parse(&text.replace('\n', ending)).unwrap();
            assert_eq!(page.front.unwrap()["how"], "x\n---\ny\n");
            assert_eq!(page.body, "<!-- note -->\n\nBody\n---\nmore");
        }
    }

    #[test]
    fn an_unmerged_or_unclosed_file_is_refused() {
        assert_eq!(Page::parse("---\na: 1\n---\n<<<<<<< ours\n").unwrap_err().line, Some(4));
        assert_eq!(Page::parse("\n---\na: 1\n").unwrap_err().line, Some(2));
        assert_eq!(Page::parse("---\n---\nsays <<<<<<< here").unwrap().body, "says <<<<<<< here");
    }
}
