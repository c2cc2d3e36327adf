//! What a rollout does next: [`next::next`] decides from the record and an observation, and [`recover::recover`] says
//! where to go after a failure. The driver in `rollout/` carries out both.

pub mod course;
pub mod decision;
pub mod gates;
pub mod next;
pub mod observation;
mod opening;
pub mod problems;
pub mod recover;
pub mod replay;
pub mod request;
pub mod rollout;
pub mod scaling;
pub mod seek_check;
pub mod setback;
mod steps;
pub mod turn_back;
mod view;
