//! Why an operation did not finish.

use crate::google;
use crate::pipeline::values::problem::Problem;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Cause {
    Interrupted,
    TimedOut,
    /// A call was refused, or kept failing.
    Service(google::Error),
    Other,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Box<Cause>,
    pub problem: Box<Problem>,
}

impl Failure {
    pub fn new(cause: Cause, problem: Problem) -> Self {
        Self { cause: Box::new(cause), problem: Box::new(problem) }
    }

    pub fn is_interruption(&self) -> bool {
        matches!(*self.cause, Cause::Interrupted)
    }

    pub fn is_timeout(&self) -> bool {
        matches!(*self.cause, Cause::TimedOut)
    }

    /// Adds a paragraph after the cause.
    pub fn adding(self, paragraph: &str) -> Self {
        Self { problem: Box::new(self.problem.adding(paragraph)), ..self }
    }

    pub fn service_error(&self) -> Option<&google::Error> {
        if let Cause::Service(error) = &*self.cause { Some(error) } else { None }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::new(Cause::Other, problem)
    }
}

/// What an apply or a destroy has to report.
#[derive(Debug, Default)]
pub struct Outcome {
    pub warnings: Vec<Problem>,
    pub failure: Option<Failure>,
}

impl<T: Into<Failure>> From<T> for Outcome {
    fn from(failure: T) -> Self {
        Self { warnings: Vec::new(), failure: Some(failure.into()) }
    }
}
