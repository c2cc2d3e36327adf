//! Whether one setting of the configuration differs from what runs.

use crate::pipeline::job::fields;
use crate::pipeline::job::settings::{self, EXPERIMENTS, LABELS, MODE};
use crate::pipeline::state::readback;
use crate::pipeline::state::record::{Record, Trust};

pub fn differs(record: &Record, key: &str, running: Option<&str>, wanted: Option<&str>) -> bool {
    let argument = settings::argument_of(key);
    let is_exact = record.trust.is_exact(argument);
    match (key, running, wanted) {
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
            _ => fields::named(key).is_some_and(|field| field.is_in_flight_only()),
        },
        (_, _, None) => false,
    }
}

fn is_google_label(key: &str) -> bool {
    matches!(key.split_once('.'), Some((LABELS, name)) if !readback::is_user_label(name))
}
