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
    /// The new job did not start, or did not pass its gate.
    BadRelease,
    /// The jobs changed while we worked, so it takes a new look to go on.
    Overtaken,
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

    pub fn bad_release(problem: Problem) -> Self {
        Self::new(Cause::BadRelease, problem)
    }

    pub fn overtaken(cause: impl Into<String>) -> Self {
        Self::new(
            Cause::Overtaken,
            Problem::error("", "The pipeline changed during the apply").cause(cause).fix("Plan again."),
        )
    }

    pub fn paused(job: &str) -> Self {
        Problem::error("", format!("Job {job} is paused"))
            .cause("Dataflow can neither update nor drain a paused job.")
            .fix("Resume it or cancel it, and apply again.")
            .into()
    }

    pub fn is_interruption(&self) -> bool {
        matches!(*self.cause, Cause::Interrupted)
    }

    pub fn is_timeout(&self) -> bool {
        matches!(*self.cause, Cause::TimedOut)
    }

    pub fn service_error(&self) -> Option<&google::Error> {
        if let Cause::Service(error) = &*self.cause { Some(error) } else { None }
    }

    /// Whether the service's words, in a refusal or in a failed job's messages, contain `words`.
    pub fn mentions(&self, words: &str) -> bool {
        matches!(*self.cause, Cause::Service(_) | Cause::BadRelease) && self.problem.cause.contains(words)
    }

    /// Adds a paragraph after the cause.
    pub fn adding(mut self, paragraph: &str) -> Self {
        self.problem.cause = format!("{}\n\n{paragraph}", self.problem.cause).trim().to_owned();
        self
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::new(Cause::Other, problem)
    }
}
