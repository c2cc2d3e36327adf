//! The steps that hold a rollout until the new job has proved itself.

use std::ops::ControlFlow::Continue;
use std::time::Duration;

use jiff::Timestamp;

use crate::pipeline::config::controls::METRIC_PATIENCE;
use crate::pipeline::plan::steps::Start;
use crate::pipeline::progress::course::Course;
use crate::pipeline::progress::decision::{Pace, Wait};
use crate::pipeline::progress::gates::{self, Verdict, WATERMARK_AGE};
use crate::pipeline::progress::observation::{Question, SAMPLE_LOOKBACK};
use crate::pipeline::progress::setback::Reason;
use crate::pipeline::progress::view::{Flow, View, fail, known, wait};
use crate::pipeline::state::job::SeenJob;
use crate::pipeline::values::duration::show;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::time::{earlier, later, show_time};

/// When the job's workers began to work, or else what stood in the way of knowing.
fn working_since<'a>(view: View<'a>, job: &SeenJob) -> Flow<Result<Timestamp, &'a [String]>> {
    if let Some(since) = view.seen.lasting.working_since.get(&job.id) {
        return Continue(Ok(*since));
    }
    let since = job.since.unwrap_or(view.seen.now);
    let evidence = known(view.seen.facts.work.as_ref(), || Question::Work { job: job.id.clone(), since })?;
    Continue(evidence.working_since().ok_or(&evidence.unreadable))
}

pub fn health(view: View, course: &Course) -> Flow {
    let (Some(health), Some(job)) = (&view.controls.health, view.live(course.new.as_ref())) else {
        return Continue(());
    };
    if view.record.progress.passed_gate == course.new {
        return Continue(());
    }
    if let Some(most) = health.max_errors
        && known(view.seen.facts.error_count, || Question::ErrorCount { job: job.id.clone(), most })? > most
    {
        let quoted = &view.errors(&job.id)?.quoted;
        return unhealthy(view, job, format!("it logged more errors than `max_errors` of {most}.{quoted}"));
    }
    let old =
        course.old.as_ref().and_then(|id| view.seen.job(id)).filter(|_| course.start() == Some(Start::AfterDrain));
    let (now, start) = (view.seen.now, job.since.max(old.and_then(|old| old.since)).or(view.seen.began));
    let end = later(start.unwrap_or(now), health.period);
    let watching =
        |pace| wait(Wait::new(pace, format!("watching the health of job {} for {}", job.id, show(health.period))));
    let watch_until = |end| match now < end {
        true => watching(if later(now, 2 * Pace::Slow.longest_pause()) >= end { Pace::Urgent } else { Pace::Slow }),
        false => Continue(()),
    };
    watch_until(end)?;
    let working_since = match working_since(view, job)? {
        Ok(since) => since,
        Err(_) if now < later(end, METRIC_PATIENCE) => return watching(Pace::Steady),
        Err(unreadable) => {
            let (quoted, unreadable) = (&view.errors(&job.id)?.quoted, unreadable.iter().map(|why| format!("\n{why}")));
            let why = "nothing shows that its workers have begun to work. A quota, the network or the container image \
                       can keep them from starting.";
            return unhealthy(view, job, format!("{why}{}{quoted}", unreadable.collect::<String>()));
        }
    };
    // A job shows nothing of its health while its workers start.
    let end = end.max(later(working_since, health.period));
    watch_until(end)?;
    let mut missing = None;
    for limit in gates::limits(health) {
        let series = view.series(&job.id, limit.metric, earlier(now, SAMPLE_LOOKBACK))?;
        match limit.judge(gates::newest(limit.metric, series, working_since), end) {
            Verdict::Pass => {}
            Verdict::Fail(why) => return unhealthy(view, job, format!("{why}.")),
            Verdict::Missing => missing = Some(limit.missing()),
        }
    }
    match missing {
        None => Continue(()),
        Some(why) if now >= later(end, METRIC_PATIENCE) => unhealthy(view, job, format!("{why}.")),
        Some(_) => watching(Pace::Slow),
    }
}

fn unhealthy(view: View, job: &SeenJob, why: String) -> Flow {
    let problem = Problem::error("", format!("The new job of {} failed its health gate", view.spec.settings.name()));
    let cause = format!("Job {} runs, but {why}\n\n{}", job.id, view.record.console_url(&job.id));
    fail(Reason::BadRelease, problem.cause(cause))
}

/// Goes on once both jobs have passed the first window that the new one sees whole, or the old job has stopped.
pub fn watermarks(view: View, course: &Course, window: Duration) -> Flow {
    let (Some(old), Some(new)) = (view.live(course.old.as_ref()), view.live(course.new.as_ref())) else {
        return Continue(());
    };
    let waiting = |why: String, advice: String, suspect: &SeenJob| {
        wait(Wait { since: new.since, advice, suspect: Some(suspect.id.clone()), ..Wait::new(Pace::Slow, why) })
    };
    let first_watermark = format!("waiting for the first watermark of job {}", new.id);
    let Ok(working_since) = working_since(view, new)? else {
        return waiting(first_watermark, "Nothing shows that its workers have begun to work.".to_owned(), new);
    };
    let new_ages = gates::trusted_ages(view.series(&new.id, WATERMARK_AGE, working_since)?, working_since);
    let Some(first) = new_ages.first() else {
        return waiting(first_watermark, "Cloud Monitoring has no watermark for it.".to_owned(), new);
    };
    let target = gates::first_complete_window_end(first.time, window);
    let why = format!("waiting for the watermarks of job {} and job {} to pass {}", old.id, new.id, show_time(target));
    if view.seen.now < target {
        return waiting(
            why,
            "That time has not come. `window` and `timeouts.update` must leave room for it.".to_owned(),
            new,
        );
    }
    let old_ages = view.series(&old.id, WATERMARK_AGE, earlier(view.seen.now, SAMPLE_LOOKBACK))?;
    let old_age = gates::newest(WATERMARK_AGE, old_ages, Timestamp::MIN);
    for (side, job, age) in [("new", new, new_ages.last().copied()), ("old", old, old_age)] {
        let position = match age.and_then(gates::watermark) {
            Some(mark) if mark >= target => continue,
            Some(mark) => format!("is at {}", show_time(mark)),
            None => "is not in Cloud Monitoring".to_owned(),
        };
        let advice = format!(
            "The watermark of the {side} job, {}, {position}. A step that keeps failing, a quiet source or a periodic \
             side input holds one back. If that cannot be mended, `parallel_replace` needs no watermark.",
            job.id
        );
        return waiting(why, advice, job);
    }
    Continue(())
}
