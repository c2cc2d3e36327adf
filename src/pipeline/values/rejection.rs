//! A value that cannot be read.

use super::problem::{Problem, excerpt};

/// Why a value was refused. `why` completes "`argument` is "value", which …".
#[derive(Debug, PartialEq, Eq)]
pub struct Rejection {
    pub why: String,
    pub fix: String,
}

impl Rejection {
    pub fn new(why: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { why: why.into(), fix: fix.into() }
    }

    pub fn at(self, path: &str, typed: &str) -> Problem {
        let shown = excerpt(typed);
        Problem::error(path, format!("Invalid {path}"))
            .cause(format!("`{path}` is {shown:?}, which {}.", self.why))
            .fix(self.fix)
    }
}
