//! Whether one setting of the configuration differs from what runs.

use super::adoption::as_reported;
use crate::pipeline::config::spec::SECRET_PARAMETERS;
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::{self, EXPERIMENTS, LABELS, MODE, PARAMETERS};
use crate::pipeline::state::readback;
use crate::pipeline::state::record::{CHANGED_OUTSIDE, Record, Trust};

/// What reading the job showed to differ: each key, and the cause that a plan names for it.
pub fn found(record: &Record, with_undecided: bool) -> impl Iterator<Item = (&str, &str)> {
    let findings = record.findings.about(record.job.id.as_ref()).into_iter();
    let keys =
        findings.flat_map(move |it| it.differing.iter().chain(it.undecided.iter().filter(move |_| with_undecided)));
    keys.map(|key| (key.as_str(), settings::argument_of(key)))
}

pub fn differs(record: &Record, key: &str, running: Option<&str>, wanted: Option<&str>) -> bool {
    let argument = settings::argument_of(key);
    let is_exact = record.trust.is_exact(argument);
    let is_accepted = (wanted.is_some() || running == Some(CHANGED_OUTSIDE))
        && record.findings.about(record.job.id.as_ref()).is_some_and(|it| it.accepted.contains(&as_reported(key)));
    match (key, running, wanted) {
        _ if is_accepted => false,
        (fields::STREAMING_ENGINE, ..) => false,
        (MODE, _, Some(wanted)) => {
            running.or(record.job.mode.map(|mode| mode.name())).map_or(is_exact, |now| now != wanted)
        }
        (MODE, Some(running), None) => is_exact && record.job.default_mode.is_none_or(|mode| mode.name() != running),
        // Such a label cannot be told from those that Google adds, so an adopted job's is not among its settings.
        (_, None, Some(_)) if record.trust != Trust::Exact && is_google_label(key) => {
            key.split_once('.').and_then(|(_, name)| record.job.labels.get(name)).map(String::as_str) != wanted
        }
        (_, _, _) if is_exact => !settings::same(key, running, wanted, record.place()),
        (_, Some(running), Some(wanted)) => !readback::agrees(key, wanted, running, record.place()),
        // A job reports all its labels, and all its experiments if it reports any, so absence is evidence.
        (_, None, Some(_)) => match argument {
            LABELS => true,
            EXPERIMENTS => record.deployed.entries(EXPERIMENTS).next().is_some(),
            // Only its name is in state, and the job has not been read for this plan.
            PARAMETERS => record.deployed.get(&key.replacen(PARAMETERS, SECRET_PARAMETERS, 1)).is_some(),
            _ => fields::named(key).is_some_and(|field| field.is_in_flight_only()),
        },
        (_, _, None) => false,
    }
}

fn is_google_label(key: &str) -> bool {
    matches!(key.split_once('.'), Some((LABELS, name)) if !readback::is_user_label(name))
}
