//! Each step as a check: it is done, or it says what has to happen first.

mod change_stream;
mod gating;
mod launching;
mod preparing;
mod running;
mod stopping;

use std::ops::ControlFlow::Continue;

pub use launching::await_clarity;
pub use running::await_start;
pub use stopping::{await_end, cancel_late_drains, drain_leftovers, on_late_drain, way_out};

use super::course::Course;
use super::rollout::Stop;
use super::view::{Flow, View};
use crate::pipeline::plan::steps::{Side, Step};

pub fn check(view: View, course: &Course, step: Step) -> Flow {
    match step {
        Step::Validate => preparing::validate(view, course),
        Step::SnapshotJob => preparing::snapshot_job(view, course),
        Step::SnapshotSubscription => preparing::snapshot_subscription(view, course),
        Step::Drain(side) => stopping::stop(view, course, side, Stop::Drain),
        Step::Cancel(side) => stopping::stop(view, course, side, Stop::Cancel),
        Step::AwaitEnd(side) => stopping::await_side(view, course, side),
        Step::Seek => preparing::seek(view, course),
        Step::Launch(start) if course.new.is_none() => launching::launch(view, course, start),
        Step::Launch(_) => Continue(()),
        Step::AwaitRunning => running::await_running(view, course),
        Step::Rescale(side) => running::rescale(view, course, side),
        Step::HealthGate => gating::health(view, course),
        Step::WatermarkGate(window) => gating::watermarks(view, course, window),
        Step::AwaitHandover => stopping::await_handover(view, course),
        Step::CleanUp => stopping::clean_up(view, course),
        Step::Commit => running::commit(view, course),
    }
}

/// Whether a step that was done is checked again before each later one: a job can die, and a stopped one be updated.
pub fn must_keep_holding(step: Step) -> bool {
    matches!(step, Step::AwaitRunning | Step::Drain(Side::All) | Step::Cancel(Side::All))
}
