//! Makes sure that every call which fails tells the user so.

use std::any::Any;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tf_provider::{AttributePath, AttributePathStep, Diagnostic, Diagnostics};

use super::proto::{self, Severity, path_step::Selector};

const REPORT_IT: &str = "This is a bug in the provider; please report it. \
    Run a plan to see what was done before the operation ended.";

/// An operation's result, or its panic.
pub type Outcome<T> = std::thread::Result<Option<T>>;

/// Runs `operation` inside the request rather than as a task, so that it ends when the CLI's connection does.
pub async fn catch_panic<T>(operation: impl Future<Output = Option<T>>) -> Outcome<T> {
    AssertUnwindSafe(operation).catch_unwind().await
}

/// The result and what to tell the user. A missing result always comes with an error, because the CLI would
/// otherwise take it to mean that the resource is gone.
pub fn settle<T>(outcome: Outcome<T>, mut diags: Diagnostics) -> (Option<T>, Vec<proto::Diagnostic>) {
    let result = outcome.unwrap_or_else(|panic| {
        diags.root_error("The provider crashed", format!("{}\n\n{REPORT_IT}", panic_message(&*panic)));
        None
    });
    if result.is_none() && diags.errors.is_empty() {
        diags.root_error("The provider failed without giving a reason", REPORT_IT);
    }
    let errors = diags.errors.into_iter().map(|error| diagnostic(Severity::Error, error));
    let warnings = diags.warnings.into_iter().map(|warning| diagnostic(Severity::Warning, warning));
    (result, errors.chain(warnings).collect())
}

pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("The panic had no message.")
}

pub fn path(path: AttributePath) -> proto::AttributePath {
    let selectors = path.steps.into_iter().map(|step| match step {
        AttributePathStep::Attribute(name) => Selector::AttributeName(name.into_owned()),
        AttributePathStep::Key(key) => Selector::ElementKeyString(key.into_owned()),
        AttributePathStep::Index(index) => Selector::ElementKeyInt(index),
    });
    proto::AttributePath { steps: selectors.map(|selector| proto::PathStep { selector: Some(selector) }).collect() }
}

fn diagnostic(severity: Severity, diagnostic: Diagnostic) -> proto::Diagnostic {
    proto::Diagnostic {
        severity: severity.into(),
        summary: diagnostic.summary.into_owned(),
        detail: diagnostic.detail.into_owned(),
        attribute: (!diagnostic.attribute.steps.is_empty()).then(|| path(diagnostic.attribute)),
    }
}
