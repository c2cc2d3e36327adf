//! Problems as Terraform's diagnostics.

use super::declare::{BLOCKS, INNER_BLOCKS};
use super::values::arguments;
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::Problem;
use crate::plugin::value::Object;
use crate::plugin::{AttributePath, Diagnostic, Diagnostics};
use crate::rollout::Failure;

pub fn report(diags: &mut Diagnostics, problems: impl IntoIterator<Item = Problem>) {
    for problem in problems {
        let diagnostic = Diagnostic::new(problem.summary.clone(), problem.detail(), path(&problem.at));
        if problem.is_error() { diags.add_error(diagnostic) } else { diags.add_warning(diagnostic) }
    }
}

/// Reads `config`, and reports what is wrong with it. `None` if any of that is an error.
pub fn parse<T>(diags: &mut Diagnostics, config: &Object, read: impl FnOnce(&mut Reader) -> T) -> Option<T> {
    let arguments = arguments(config);
    let mut reader = Reader::new(&arguments);
    let parsed = read(&mut reader);
    let is_valid = !reader.problems.iter().any(Problem::is_error);
    report(diags, reader.problems);
    is_valid.then_some(parsed)
}

fn path(at: &str) -> AttributePath {
    match at.split_once('.') {
        None if at.is_empty() => AttributePath::root(),
        None => AttributePath::new(at.to_owned()),
        Some((block, _)) if BLOCKS.contains(&block) => at.split('.').fold(AttributePath::root(), |path, step| {
            let path = path.attribute(step.to_owned());
            if BLOCKS.contains(&step) || INNER_BLOCKS.contains(&step) { path.index(0) } else { path }
        }),
        Some((map, key)) => AttributePath::new(map.to_owned()).key(key.to_owned()),
    }
}

/// Turns a result into what the plugin's traits return: `None` beside an error.
pub trait OrReport<T> {
    fn or_report(self, diags: &mut Diagnostics) -> Option<T>;
}

impl<T, E: Into<Failure>> OrReport<T> for Result<T, E> {
    fn or_report(self, diags: &mut Diagnostics) -> Option<T> {
        self.map_err(|failure| report(diags, [*failure.into().problem])).ok()
    }
}
