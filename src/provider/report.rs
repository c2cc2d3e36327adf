//! Problems as Terraform's diagnostics.

use tf_provider::{AttributePath, Diagnostic, Diagnostics};

use super::declare::{BLOCKS, INNER_BLOCKS};
use crate::pipeline::problem::Problem;
use crate::rollout::Failure;

pub fn report(diags: &mut Diagnostics, problems: impl IntoIterator<Item = Problem>) {
    for problem in problems {
        let diagnostic = Diagnostic::new(problem.summary.clone(), problem.detail(), path(&problem.at));
        if problem.is_error() { diags.add_error(diagnostic) } else { diags.add_warning(diagnostic) }
    }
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

/// Turns a result into what tf-provider's traits return: `None` beside an error.
pub trait OrReport<T> {
    fn or_report(self, diags: &mut Diagnostics) -> Option<T>;
}

impl<T, E: Into<Failure>> OrReport<T> for Result<T, E> {
    fn or_report(self, diags: &mut Diagnostics) -> Option<T> {
        self.map_err(|failure| report(diags, [*failure.into().problem])).ok()
    }
}
