//! What a run says of its cost before it starts. The rehearsals hold the counts of jobs to what is launched.

use crate::target::Target;

pub const SURVEY_JOBS: usize = 11;
pub const SURVEY_MINUTES: u32 = 100;
/// For each of the two kinds of template.
pub const LIFE_JOBS: usize = 6;
const LIFE_MINUTES: u32 = 50;
pub const JOBS_AT_ONCE: u32 = 2;
const DOLLARS_PER_JOB_HOUR: f64 = 0.25;

pub fn statement(target: &Target) -> String {
    let (jobs, minutes) = (SURVEY_JOBS + 2 * LIFE_JOBS, SURVEY_MINUTES + 2 * LIFE_MINUTES);
    let dollars = f64::from(JOBS_AT_ONCE * minutes) / 60.0 * DOLLARS_PER_JOB_HOUR;
    format!(
        "Run {run} will launch up to {jobs} Dataflow jobs in {}, {}, at most {JOBS_AT_ONCE} at a time.\n\
         It should take about {minutes} minutes and cost about ${dollars:.2}. That assumes {JOBS_AT_ONCE} idle jobs \
         throughout, each with one worker, at ${DOLLARS_PER_JOB_HOUR:.2} an hour with Streaming Engine.\n\
         Ctrl-C stops it and cleans up. If it is killed, run `DATAFLOW_ACC_CLEAN_UP={run} make testacc`.",
        target.project,
        target.region,
        run = target.run,
    )
}
