//! How a job that something else launched differs from the deployed settings.

use std::collections::BTreeSet;

use super::agreement::{agrees, as_typed, without_python_suffix};
use super::{Parts, Readback, Verdict, is_user_label, reported_as};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{EXPERIMENTS, LABELS, MODE, PARAMETERS, Settings};
use crate::pipeline::job::{fields, metadata_table};
use crate::pipeline::state::record::{CHANGED_OUTSIDE, Drift};
use crate::pipeline::values::forms::Form;
use crate::pipeline::values::links::Place;
use crate::pipeline::values::secrets::looks_secret;

impl Readback {
    /// `before` is the job that had the `deployed` settings, if it can still be read, and `declared` names the
    /// template's parameters.
    pub fn drift(
        &self,
        deployed: &Settings,
        before: Option<&Self>,
        declared: &BTreeSet<String>,
        place: Place,
    ) -> Drift {
        let mut drift = Drift::new();
        let reports = |argument| self.settings.entries(argument).next().is_some();
        let shows_removals = before.is_some_and(|before| self.says_as_much_as(before));
        let shows_additions = before.is_some_and(|before| before.says_as_much_as(self));
        let covered: BTreeSet<&str> = deployed.keys().map(reported_as).collect();
        for key in deployed.keys().chain(self.settings.keys().filter(|key| !covered.contains(key))) {
            let (set, now) = (deployed.get(key), self.value(key));
            let was = before.map(|before| before.value(key));
            let unchanged = was.is_some_and(|was| match (was, now) {
                (Some(was), Some(now)) => agrees(key, without_python_suffix(was), now, place),
                _ => was == now,
            });
            let (argument, entry) = key.split_once('.').unwrap_or((key, ""));
            let is_evident = match (set, now) {
                _ if unchanged || key == fields::STREAMING_ENGINE => false,
                _ if argument == PARAMETERS && metadata_table::is_named_by(entry) => false,
                (Some(set), Some(now)) => !agrees(key, set, now, place),
                (Some(set), None) => match argument {
                    LABELS => is_user_label(entry),
                    EXPERIMENTS => reports(EXPERIMENTS),
                    _ => shows_removals || self.verdict(key, set, place) == Verdict::Lacks,
                },
                (None, Some(now)) => match argument {
                    LABELS => was.is_some(),
                    // The service's own additions vary from launch to launch.
                    EXPERIMENTS => false,
                    PARAMETERS => shows_additions && (declared.contains(entry) || self.given.contains(entry)),
                    MODE => shows_additions && was.is_some_and(|was| was.unwrap_or(Mode::ExactlyOnce.name()) != now),
                    _ => shows_additions && fields::named(key).is_some_and(|field| field.form != Form::Folder),
                },
                (None, None) => false,
            };
            let shown = |now: &str| match (argument, set) {
                (PARAMETERS, Some(set)) if !looks_secret(entry) => as_typed(set, now),
                // A parameter that the configuration does not hold in the open may be a write-only one.
                (PARAMETERS, _) => CHANGED_OUTSIDE.to_owned(),
                _ => now.to_owned(),
            };
            if is_evident {
                drift.insert(key.to_owned(), now.map(shown));
            }
        }
        let differ = |(was, now): (&Option<String>, &Option<String>)| was.is_some() && now.is_some() && was != now;
        let other_template =
            before.is_some_and(|before| before.template_traits.iter().zip(&self.template_traits).any(differ));
        if other_template && deployed.get(fields::FLEX_TEMPLATE).is_some() {
            drift.insert(fields::FLEX_TEMPLATE.to_owned(), Some(CHANGED_OUTSIDE.to_owned()));
        }
        drift
    }

    /// Whether a setting that `other` reports and this job does not is really unset here.
    fn says_as_much_as(&self, other: &Self) -> bool {
        let Parts { options, worker_pool, display_data } = self.parts;
        options && (worker_pool || !other.parts.worker_pool) && (display_data || !other.parts.display_data)
    }
}
