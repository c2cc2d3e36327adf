//! Counts requests and round trips on a simulated clock, against Google's quotas.

mod exhausted;
mod outages;
mod plans;
mod rig;
mod rollouts;
