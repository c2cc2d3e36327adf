//! How a pipeline with no job comes by one: under a free name, or by taking over a job that the configuration names.

use std::ops::ControlFlow::Continue;

use crate::pipeline::config::experiments::Target;
use crate::pipeline::plan::action::Action;
use crate::pipeline::progress::course::{Course, LaunchIntent};
use crate::pipeline::progress::decision::{Pace, Wait};
use crate::pipeline::progress::observation::Question;
use crate::pipeline::progress::problems::{self, name_taken};
use crate::pipeline::progress::replay;
use crate::pipeline::progress::request::Handover;
use crate::pipeline::progress::view::{Flow, View, known, refuse, wait};
use crate::pipeline::state::job::{SeenJob, Status};
use crate::pipeline::state::ownership::{is_green_twin, owner_of};
use crate::pipeline::state::situation::fate;
use crate::pipeline::values::problem::{Problem, and_list};

pub fn first_job(view: View) -> Flow<Course> {
    let View { record, spec, controls, .. } = view;
    let name = spec.settings.name();
    let target = target(view)?;
    let is_target = |job: &SeenJob| target.is_some_and(|target| target.id == job.id);
    // A blue-green release may have left the pipeline under its other name, which an upsert cannot reach.
    let mut twins = view.seen.foreign.active.iter().filter(|job| is_green_twin(job, &spec.settings));
    if let Some(twin) = twins.find(|job| !job.status.is_over() && !is_target(job)) {
        return refuse(name_taken(record, name, twin));
    }
    let may_upsert = |job: &SeenJob| controls.upsert && !(controls.adopts && owner_of(job).is_some());
    let holder = await_name(view, name, |job| may_upsert(job) || is_target(job))?;
    let old = holder.or(target);
    let seek = replay::without_own_job(view, old.is_some())?;
    let action = old.map_or(Action::Create, |_| Action::of_takeover(&controls.strategy, seek.is_some()));
    let handover = match (holder, target.zip(controls.replacement())) {
        _ if seek.is_some() => Handover::Plain,
        (Some(_), _) if controls.upsert => Handover::Upsert(controls.replacement()),
        (Some(_), _) => Handover::Update(controls.replacement()),
        (None, Some((target, replacement))) => Handover::Rename { job_id: target.id.clone(), replacement },
        (None, None) => Handover::Plain,
    };
    if let Some(old) = old {
        // An update in place cannot turn Streaming Engine off, so the launch has to know that it is on.
        known(view.seen.lasting.old_job_engine, || Question::OldJobEngine { job: old.id.clone() })?;
        let cause = format!("Job {} ({}) is the one that the configuration says to replace.", old.id, old.name);
        view.warn(Problem::warning("", format!("Taking over job {}", old.name)).cause(cause))?;
    }
    Continue(Course {
        launch: LaunchIntent { name: name.to_owned(), handover, replay_mark: replay::mark_after_gap(view) },
        seek,
        is_takeover: old.is_some(),
        is_relaunch: record.job.id.is_some(),
        ..Course::new(action, controls, old.map(|job| job.id.clone()))
    })
}

/// The job that the configuration names, if it is still there to be taken over.
fn target<'a>(view: View<'a>) -> Flow<Option<&'a SeenJob>> {
    let (Some(target), record) = (&view.controls.target, view.record) else { return Continue(None) };
    let found = known(view.seen.facts.target.as_ref(), || Question::Target(target.clone()))?.as_ref();
    if !record.deployed.0.is_empty() {
        // A target is taken over once. One that is older than our last job has outlived a takeover that failed.
        let last = record.job.id.as_ref().and_then(|id| view.seen.job(id)?.created).or(record.job.since);
        return Continue(found.filter(|job| !job.status.is_over() && job.created <= last));
    }
    let Some(job) = found else { return refuse(problems::no_such_target(target, record)) };
    if !job.status.is_active() {
        let (Target::Id(given) | Target::Name(given)) = target;
        let cause = format!("Job {} {}, so the new job starts on its own.", job.id, fate(job.state.name()));
        view.warn(Problem::warning("", format!("The job to take over, {given}, has ended")).cause(cause))?;
    }
    Continue(found.filter(|job| job.status.is_active()))
}

/// Goes on once `name` is free or, where `may_take` it, held by one running job, which is returned.
pub fn await_name<'a>(view: View<'a>, name: &str, may_take: impl Fn(&SeenJob) -> bool) -> Flow<Option<&'a SeenJob>> {
    let holders: Vec<&SeenJob> = view.seen.foreign.active.iter().filter(|job| job.name == name).collect();
    if let Some(holder) = holders.iter().find(|job| !job.status.is_over() && !may_take(job)) {
        return refuse(name_taken(view.record, view.spec.settings.name(), holder));
    }
    let why = match holders[..] {
        [] => return Continue(None),
        [holder] if holder.status == Status::Running => return Continue(Some(holder)),
        [holder] if holder.status == Status::Paused => {
            return refuse(problems::paused(&format!("{} ({name})", holder.id)));
        }
        // An update of a draining job would go on draining, and one of a starting job is undocumented.
        [holder] => format!("waiting for job {}, which has the name {name}, to start or end", holder.id),
        [_, _, ..] => {
            let ids = and_list(holders.iter().map(|job| &job.id));
            format!("waiting for all but one of the jobs {ids}, which share the name {name}, to end")
        }
    };
    wait(Wait::on_other_jobs(Pace::Urgent, why))
}
