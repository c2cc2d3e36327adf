//! Whether a job processes each record exactly once or at least once.

use serde::{Deserialize, Serialize};

pub const AT_LEAST_ONCE: &str = "streaming_mode_at_least_once";
pub const EXACTLY_ONCE: &str = "streaming_mode_exactly_once";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    ExactlyOnce,
    AtLeastOnce,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::ExactlyOnce => "exactly_once",
            Self::AtLeastOnce => "at_least_once",
        }
    }

    pub fn experiment(self) -> &'static str {
        match self {
            Self::ExactlyOnce => EXACTLY_ONCE,
            Self::AtLeastOnce => AT_LEAST_ONCE,
        }
    }

    /// Reads our name, the experiment, the API's enum or a template's.
    pub fn named(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase().replace('-', "_");
        let name = text.trim_start_matches("streaming_mode_");
        [Self::ExactlyOnce, Self::AtLeastOnce].into_iter().find(|mode| mode.name() == name)
    }
}
