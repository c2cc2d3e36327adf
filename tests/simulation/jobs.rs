//! Questions about the emulator's record of a job.

use terraform_provider_dataflow::emulator::{JobReport, State, Time};

use crate::config::{Config, SECRET_PARAMETER, Switch};
use crate::templates::Template;

/// Whether the job runs our pipeline, whoever launched it.
pub fn is_pipeline(job: &JobReport) -> bool {
    job.launch.parameters.contains_key("revision")
}

pub fn state_at(job: &JobReport, time: Time) -> Option<State> {
    job.history.iter().rfind(|transition| transition.time <= time).map(|transition| transition.state)
}

pub fn is_live(state: State) -> bool {
    !state.is_terminal() && !state.is_stopping()
}

pub fn was_live(job: &JobReport, time: Time) -> bool {
    state_at(job, time).is_some_and(is_live)
}

pub fn created(job: &JobReport) -> Time {
    job.history[0].time
}

/// The name without the suffix of a blue-green release.
pub fn pipeline_name(job: &JobReport) -> &str {
    job.name.trim_end_matches("-green")
}

pub fn has_settings(job: &JobReport, config: &Config) -> bool {
    let parameters = &job.launch.parameters;
    (pipeline_name(job), job.region.as_str()) == (config.name, config.region)
        && job.launch.template == config.template_path()
        && parameters.get("revision") == Some(&config.revision.to_string())
        && parameters.contains_key(SECRET_PARAMETER) == config.has(Switch::Secret)
}

/// Whether the job runs, and must not pass the health gate of `config`.
pub fn fails_gate(job: &JobReport, config: &Config) -> bool {
    config.has(Switch::Health)
        && match Template::of(job) {
            Template::LogsErrors => true,
            Template::Lags => config.has(Switch::MetricLimits),
            _ => false,
        }
}

pub fn drains_for_ever(job: &JobReport) -> bool {
    let reads_change_stream = job.launch.parameters.contains_key("spannerChangeStreamName");
    job.state == State::Draining && (reads_change_stream || Template::of(job) == Template::NeverDrains)
}
