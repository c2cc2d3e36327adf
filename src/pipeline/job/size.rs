//! The service's limits on the size of a launch request.

use serde_json::Value;

use super::settings::{self, PARAMETERS, Settings};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::secrets::Secrets;

pub const LARGEST_REQUEST: usize = 1024 * 1024;
pub const MOST_LABELS: usize = 64;

/// Refuses a configuration whose launch request the service would refuse for its size.
pub fn check_size(settings: &Settings, secrets: &Secrets) -> Option<Problem> {
    let json_size = |text: &str| Value::from(text).to_string().len() + 1;
    let sent = settings.0.iter().filter(|(key, _)| settings::argument_of(key) != settings::TRIGGERS);
    let size: usize = sent
        .map(|(key, value)| (key.split_once('.').map_or(key.as_str(), |(_, entry)| entry), value))
        .chain(secrets.0.iter().map(|(name, value)| (name.as_str(), value)))
        .map(|(name, value)| json_size(name) + json_size(value))
        .sum();
    (size > LARGEST_REQUEST).then(|| too_large(size))
}

pub fn too_large(size: usize) -> Problem {
    Problem::error(PARAMETERS, "Launch request is too large")
        .cause(format!("The request would be about {size} bytes, and Dataflow accepts 1 MB ({LARGEST_REQUEST})."))
        .fix("Put large values in Cloud Storage, and pass their paths.")
}
