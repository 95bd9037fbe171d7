//! What is committed with a removal, to say why. These types are format.

use serde::{Deserialize, Serialize};

use crate::text::count;
use crate::{Key, Seq};

/// What was asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// What was superseded or finished by this position.
    Expired(Seq),
    /// Every version of this thing.
    Thing(Key),
    /// The steps of this run.
    Run(String),
    /// A text, which is not kept.
    Text,
}

/// How much a removal took.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// Why.
    pub cause: Cause,
    /// The earliest event that it changed, or 0.
    pub first: Seq,
    /// How many versions it changed.
    pub versions: usize,
    /// How many steps.
    pub steps: usize,
    /// How many events of other kinds.
    pub others: usize,
}

impl Account {
    /// How many events it changed.
    pub fn events(&self) -> usize {
        self.versions + self.steps + self.others
    }

    /// Such as `2 versions and 5 steps`.
    pub fn amount(&self) -> String {
        let (versions, steps) = (count(self.versions, "version"), count(self.steps, "step"));
        match self.others {
            0 => format!("{versions} and {steps}"),
            others => format!("{versions}, {steps} and {}", count(others, "other event")),
        }
    }

    pub(crate) fn summary(&self) -> String {
        match &self.cause {
            Cause::Expired(horizon) => format!("removed {} from before seq {horizon}", self.amount()),
            Cause::Thing(_) => format!("erased {}", self.amount()),
            Cause::Run(run) => format!("erased {} of run {run}", self.amount()),
            Cause::Text => format!("erased a text from {}", self.amount()),
        }
    }
}
