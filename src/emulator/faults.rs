//! Failures that a test injects between a client and the service.

use serde::{Deserialize, Serialize};

use super::wire::Request;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// Empty matches any method.
    #[serde(default)]
    pub method: String,
    /// A substring of the path.
    #[serde(default)]
    pub path: String,
    /// A substring of the decoded query.
    #[serde(default)]
    pub query: String,
    /// A substring of the body.
    #[serde(default)]
    pub body: String,
    /// How many matching requests pass first.
    #[serde(default)]
    pub skip: u64,
    /// How many requests it strikes. `None` is all of them.
    #[serde(default = "once")]
    pub times: Option<u64>,
    pub effect: Effect,
}

fn once() -> Option<u64> {
    Some(1)
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    /// Answers with an error and does nothing.
    Refuse { status: u16, message: String },
    /// Does the work, then answers with an error.
    ActThenFail { status: u16, message: String },
    /// Drops the connection and does nothing.
    LoseRequest,
    /// Does the work, then drops the connection.
    LoseAnswer,
    /// Waits that many unscaled seconds, or for ever, before doing the work.
    HangBefore { seconds: Option<f64> },
    /// Does the work, then waits that many unscaled seconds, or for ever, before answering.
    HangAfter { seconds: Option<f64> },
    /// Does the work, then answers with a JSON merge patch applied, in which a null leaves a field out.
    PatchAnswer(serde_json::Value),
}

impl Effect {
    pub fn refuse(status: u16, message: &str) -> Self {
        Self::Refuse { status, message: message.to_owned() }
    }

    pub fn act_then_fail(status: u16) -> Self {
        Self::ActThenFail { status, message: "The service is currently unavailable.".to_owned() }
    }
}

impl Fault {
    /// Strikes the next request with that method whose path contains `path`.
    pub fn on(method: &str, path: &str, effect: Effect) -> Self {
        let (method, path) = (method.to_owned(), path.to_owned());
        Self { method, path, query: String::new(), body: String::new(), skip: 0, times: once(), effect }
    }

    /// Strikes the next launch, of either kind of template.
    pub fn on_launch(effect: Effect) -> Self {
        Self::on("POST", "emplates", effect)
    }

    pub fn query(self, substring: &str) -> Self {
        Self { query: substring.to_owned(), ..self }
    }

    pub fn body(self, substring: &str) -> Self {
        Self { body: substring.to_owned(), ..self }
    }

    pub fn skip(self, skip: u64) -> Self {
        Self { skip, ..self }
    }

    pub fn times(self, times: u64) -> Self {
        Self { times: Some(times), ..self }
    }

    pub fn always(self) -> Self {
        Self { times: None, ..self }
    }

    fn matches(&self, request: &Request) -> bool {
        self.times != Some(0)
            && (self.method.is_empty() || self.method.eq_ignore_ascii_case(&request.method))
            && request.path.contains(&self.path)
            && (self.query.is_empty() || request.decoded_query().contains(&self.query))
            && (self.body.is_empty() || String::from_utf8_lossy(&request.body).contains(&self.body))
    }
}

/// Counts the request against the faults that match it. The oldest one that is due strikes.
pub(super) fn strike(faults: &mut Vec<Fault>, request: &Request) -> Option<Effect> {
    let mut effect = None;
    for fault in faults.iter_mut().filter(|fault| fault.matches(request)) {
        if fault.skip > 0 {
            fault.skip -= 1;
        } else if effect.is_none() {
            fault.times = fault.times.map(|times| times - 1);
            effect = Some(fault.effect.clone());
        }
    }
    faults.retain(|fault| fault.times != Some(0));
    effect
}
