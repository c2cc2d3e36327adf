//! Whether a job uses Streaming Engine: what needs it, and what a launch gets when the configuration does not say.

use std::fmt;

use super::Spec;
use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::metadata::Metadata;
use crate::pipeline::job::fields::{self, Field};
use crate::pipeline::job::mode::{AT_LEAST_ONCE, Mode};
use crate::pipeline::job::settings::{EXPERIMENTS, HIGH_AVAILABILITY, Settings};

/// The experiments that turn the engine on, whatever the argument says.
const ENGINE_EXPERIMENTS: [&str; 2] = ["enable_streaming_engine", "enable_windmill_service"];

/// A part of a configuration that works only with Streaming Engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EngineNeed {
    /// Only the next launch needs the engine, so this is no reason to replace a job that runs without it.
    AutomatedReplacement,
    Experiment(&'static str),
    /// An argument that can be set only on a running job.
    InFlightSetting(&'static str),
}

impl fmt::Display for EngineNeed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AutomatedReplacement => write!(out, "The automated replacement in `{EXPERIMENTS}`"),
            Self::Experiment(name) => write!(out, "The experiment `{name}`"),
            Self::InFlightSetting(name) => write!(out, "`{name}`"),
        }
    }
}

fn in_flight_only() -> impl Iterator<Item = &'static Field> {
    fields::in_flight().map(|(field, _)| field).filter(|field| field.is_in_flight_only())
}

impl Settings {
    fn engine_needs(&self) -> Vec<EngineNeed> {
        let settings = self.in_effect();
        let mode = (settings.mode() == Some(Mode::AtLeastOnce)).then_some(AT_LEAST_ONCE);
        let listed =
            ENGINE_EXPERIMENTS.into_iter().chain([HIGH_AVAILABILITY]).filter(|name| settings.has_experiment(name));
        let in_flight = in_flight_only().map(|field| field.name).filter(|name| settings.get(name).is_some());
        mode.into_iter()
            .chain(listed)
            .map(EngineNeed::Experiment)
            .chain(in_flight.map(EngineNeed::InFlightSetting))
            .collect()
    }

    /// What a job with these settings must have: the argument, or else `true` if a setting needs the engine.
    pub fn streaming_engine(&self) -> Option<bool> {
        let stated = self.in_effect().get(fields::STREAMING_ENGINE).map(|value| value == "true");
        stated.or(self.engine_needs().first().map(|_| true))
    }
}

impl Spec {
    /// All that needs Streaming Engine in the next launch.
    pub fn engine_needs(&self) -> impl Iterator<Item = EngineNeed> {
        let is_automated = matches!(self.controls.strategy, Strategy::Automated(_));
        is_automated.then_some(EngineNeed::AutomatedReplacement).into_iter().chain(self.settings.engine_needs())
    }

    /// Whether an argument that is not known until apply would need the engine by being set.
    pub fn may_need_engine(&self) -> bool {
        in_flight_only().any(|field| self.is_unknown(field.name))
    }

    /// Whether a job launched from this spec has the engine. `None` if nothing known here decides that.
    pub fn engine_at_launch(&self, template: Option<&Metadata>) -> Option<bool> {
        let is_implied = self.engine_needs().next().is_some() || template.is_some_and(|it| it.streaming_engine);
        self.settings.streaming_engine().or(is_implied.then_some(true))
    }

    /// Whether the launch must ask for the engine although the configuration does not. `inherits_engine` says that it
    /// updates in place a job that has it, which cannot turn it off.
    pub fn must_ask_for_engine(&self, template: Option<&Metadata>, inherits_engine: bool) -> bool {
        let settings = self.settings.in_effect();
        let is_asked_for = settings.get(fields::STREAMING_ENGINE).is_some()
            || ENGINE_EXPERIMENTS.iter().any(|name| settings.has_experiment(name));
        // These SDKs turn the engine on by themselves, and Go's may refuse the option.
        let language = template.and_then(|template| template.language.as_deref()).unwrap_or_default();
        let is_default = ["go", "python"].iter().any(|sdk| language.eq_ignore_ascii_case(sdk))
            && !settings.has_experiment("disable_streaming_engine");
        !is_asked_for && !is_default && (inherits_engine || self.engine_needs().next().is_some())
    }
}
