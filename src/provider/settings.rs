//! The provider block, with hashicorp/google's names, meanings and environment variables.

mod access;
mod declared;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use declared::schema;

use crate::google;
use crate::pipeline::config::controls::DELETION_POLICIES;
use crate::pipeline::values::{forms, region};
use crate::plugin::Diagnostics;
use crate::plugin::value::{Object, Value};
use source::Source;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// `None` while a value that it needs is unknown.
    pub google: Option<google::Settings>,
    pub project: Value<String>,
    pub region: Value<String>,
    pub extra_regions: Value<Vec<String>>,
    pub is_attributed: Value<bool>,
    /// Without null entries. The labels are checked with each job's own, once merged.
    pub default_labels: Value<BTreeMap<String, Value<String>>>,
    /// One of [`DELETION_POLICIES`].
    pub deletion_policy: Value<String>,
}

/// Checks the block alone: the environment at validation need not be the one at apply.
pub fn validate(diags: &mut Diagnostics, config: &Object) {
    resolve(diags, config, |_| None);
}

/// Reads the block, with `env` for what it leaves unset. `None` comes with at least one error.
pub fn resolve(diags: &mut Diagnostics, config: &Object, env: impl Fn(&str) -> Option<String>) -> Option<Settings> {
    let errors_before = diags.errors.len();
    let mut source = Source { diags, config, env: &env };
    let settings = Settings {
        google: access::read(&mut source),
        project: source.parsed(&declared::PROJECT, forms::project),
        region: read_region(&mut source),
        extra_regions: read_extra_regions(&mut source),
        is_attributed: source.parsed(&declared::ATTRIBUTION, forms::boolean),
        default_labels: source.map(&declared::DEFAULT_LABELS),
        deletion_policy: source
            .parsed(&declared::DELETION_POLICY, |text| forms::choice(text, &DELETION_POLICIES).map(str::to_owned)),
    };
    source.parsed(&declared::ATTRIBUTION_STRATEGY, |text| forms::choice(text, &["CREATION_ONLY", "PROACTIVE"]));
    (diags.errors.len() == errors_before).then_some(settings)
}

fn read_region(source: &mut Source) -> Value<String> {
    let region = source.parsed(&declared::REGION, region::region);
    // An unused zone in the environment may be meant for another tool, so it is not judged.
    if !region.is_null() && source.configured(&declared::ZONE).is_null() {
        return region;
    }
    let region_of_zone = |text: &str| region::zone(text).map(|zone| region::of_zone(&zone).unwrap_or(&zone).to_owned());
    let fallback = source.parsed(&declared::ZONE, region_of_zone);
    if region.is_null() { fallback } else { region }
}

fn read_extra_regions(source: &mut Source) -> Value<Vec<String>> {
    let name = declared::EXTRA_REGIONS.name;
    source.list(&declared::EXTRA_REGIONS).map(|entries| {
        let mut regions = Vec::new();
        for entry in entries {
            match region::region(&entry).map_err(|rejection| rejection.at(name, &entry)) {
                Ok(region) => regions.push(region),
                Err(problem) => source.error(name, problem.summary, &problem.cause, &problem.fix),
            }
        }
        regions
    })
}
