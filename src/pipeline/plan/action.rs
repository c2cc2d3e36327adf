//! The ways in which an apply can change a pipeline.

use crate::pipeline::config::controls::Strategy;
use crate::pipeline::config::experiments::Replacement;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    None,
    InFlight,
    Create,
    InPlace,
    StopAndReplace,
    ParallelReplace,
    DrainAndLaunch,
    BlueGreen,
    /// The new job of an unfinished rollout is drained, and the old one runs on.
    Abort,
    /// Every job of the pipeline is stopped, as in a destroy.
    Stop,
    /// Terraform destroys the resource and creates it again.
    Replace,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::InFlight => "in_flight",
            Self::Create | Self::Replace => "create",
            Self::InPlace => "in_place",
            Self::StopAndReplace => "stop_and_replace",
            Self::ParallelReplace => "parallel_replace",
            Self::DrainAndLaunch => "drain_and_launch",
            Self::BlueGreen => "blue_green",
            Self::Abort => "abort",
            Self::Stop => "stop",
        }
    }

    /// Whether it ends with a new job.
    pub fn launches(self) -> bool {
        match self {
            Self::None | Self::InFlight | Self::Abort | Self::Stop => false,
            Self::Create
            | Self::InPlace
            | Self::StopAndReplace
            | Self::ParallelReplace
            | Self::DrainAndLaunch
            | Self::BlueGreen
            | Self::Replace => true,
        }
    }

    pub fn of(strategy: &Strategy) -> Self {
        match strategy {
            Strategy::InPlace { .. } => Self::InPlace,
            Strategy::Automated(Replacement::StopFirst { .. }) => Self::StopAndReplace,
            Strategy::Automated(Replacement::Parallel { .. }) => Self::ParallelReplace,
            Strategy::DrainAndLaunch { .. } => Self::DrainAndLaunch,
            Strategy::BlueGreen { .. } => Self::BlueGreen,
        }
    }

    /// How a first launch takes over someone else's job. The service hands over, unless a seek needs a gap.
    pub fn of_takeover(strategy: &Strategy, seeks: bool) -> Self {
        match strategy {
            Strategy::DrainAndLaunch { .. } if seeks => Self::DrainAndLaunch,
            Strategy::Automated(_) => Self::of(strategy),
            Strategy::InPlace { .. } | Strategy::DrainAndLaunch { .. } | Strategy::BlueGreen { .. } => Self::InPlace,
        }
    }
}
