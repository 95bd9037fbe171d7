//! What a call returns.

use relive_projections::text::clip;
use relive_projections::{Error, Key};

/// A tool's result.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// The result, or what went wrong and the way out.
    pub text: String,
    /// Whether it is a failure.
    pub failed: bool,
    /// What the caller should know beside the result: that it was cut, say, and how to get the rest.
    pub notice: Option<String>,
    /// Whether it failed for the state of the store, and not for what was asked.
    pub(crate) is_outage: bool,
    pub(crate) served: Vec<Key>,
    /// Whether the text is a JSON object that clients also get as such.
    pub(crate) is_structured: bool,
}

/// An error quotes what it was sent, which may be very long.
const MAX_ERROR_CHARS: usize = 4000;

impl Reply {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(crate) fn failure(error: &Error) -> Self {
        let text =
            format!("{}\nhint: {}", clip(&error.to_string(), MAX_ERROR_CHARS), clip(error.hint(), MAX_ERROR_CHARS));
        Self { failed: true, is_outage: matches!(error, Error::Log(_)), ..Self::text(text) }
    }

    /// The cause and the way out, if it is a failure.
    pub fn failure_parts(&self) -> Option<(&str, &str)> {
        self.failed.then(|| self.text.rsplit_once("\nhint: ").unwrap_or((&self.text, "")))
    }

    /// `ok`, `text` and `notice`, with `error` and `hint` for a failure, and otherwise `result` if the text is JSON.
    pub fn to_json(&self) -> serde_json::Value {
        let mut json = serde_json::json!({"ok": !self.failed, "text": self.text, "notice": self.notice});
        match self.failure_parts() {
            Some((cause, hint)) => (json["error"], json["hint"]) = (cause.into(), hint.into()),
            None => json["result"] = serde_json::from_str(&self.text).unwrap_or_default(),
        }
        json
    }

    /// Notes the things that the text shows.
    pub(crate) fn serving(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.served.extend(keys);
        self
    }

    pub(crate) fn noting(mut self, notice: impl Into<String>) -> Self {
        self.notice = Some(self.notice.take().map_or(String::new(), |earlier| earlier + "\n") + &notice.into());
        self
    }
}
