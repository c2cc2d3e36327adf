//! Arguments as the user typed them, before any meaning is given to them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::problem::Problem;
use super::rejection::Rejection;
use super::{duration, forms};

/// A typed value. Numbers and booleans arrive as text, and a null is simply absent.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// Not known until apply.
    Unknown,
    Text(String),
    List(Vec<Input>),
    Map(Arguments),
}

pub type Arguments = BTreeMap<String, Input>;

impl Input {
    pub fn has_unknown(&self) -> bool {
        match self {
            Self::Unknown => true,
            Self::Text(_) => false,
            Self::List(items) => items.iter().any(Self::has_unknown),
            Self::Map(entries) => entries.values().any(Self::has_unknown),
        }
    }
}

impl From<&str> for Input {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Reads arguments by dotted path, and collects what is wrong with them so that one run reports it all.
pub struct Reader<'a> {
    arguments: &'a Arguments,
    pub problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        Self { arguments, problems: Vec::new() }
    }

    /// The value at `path`. Everything inside an unknown block is unknown, and blank text counts as unset.
    pub fn get(&self, path: &str) -> Option<&'a Input> {
        let mut steps = path.split('.');
        let mut value = self.arguments.get(steps.next()?)?;
        for step in steps {
            match value {
                Input::Map(entries) => value = entries.get(step)?,
                Input::Unknown => break,
                Input::Text(_) | Input::List(_) => return None,
            }
        }
        (!matches!(value, Input::Text(text) if text.trim().is_empty())).then_some(value)
    }

    pub fn is_set(&self, path: &str) -> bool {
        self.get(path).is_some()
    }

    pub fn is_unknown(&self, path: &str) -> bool {
        self.get(path).is_some_and(Input::has_unknown)
    }

    pub fn text(&self, path: &str) -> Option<&'a str> {
        match self.get(path)? {
            Input::Text(text) => Some(text.trim()),
            _ => None,
        }
    }

    pub fn report(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    /// The known value at `path` as `parse` reads it. A value that it rejects is reported and treated as unset.
    pub fn parsed<T>(&mut self, path: &str, parse: impl FnOnce(&str) -> Result<T, Rejection>) -> Option<T> {
        let text = self.text(path)?;
        parse(text).map_err(|rejection| self.report(rejection.at(path, text))).ok()
    }

    pub fn duration(&mut self, path: &str) -> Option<Duration> {
        self.parsed(path, |text| duration::parse(text).map_err(|why| Rejection::new(why, duration::HOW_TO_WRITE)))
    }

    pub fn choice(&mut self, path: &str, choices: &[&'static str]) -> Option<&'static str> {
        self.parsed(path, |text| forms::choice(text, choices))
    }

    pub fn count(&mut self, path: &str) -> Option<u64> {
        let rejection = |_| Rejection::new("is not a count", "Write a whole number, zero or more.");
        self.parsed(path, |text| text.parse().map_err(rejection))
    }

    pub fn flag(&mut self, path: &str) -> bool {
        self.parsed(path, forms::boolean).unwrap_or(false)
    }
}
