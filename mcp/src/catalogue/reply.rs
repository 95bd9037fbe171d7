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
    pub(crate) served: Vec<Key>,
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
        Self { failed: true, ..Self::text(text) }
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
