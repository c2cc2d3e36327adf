//! Tells a job that this provider launched from one that only has its labels.

use super::jobs;
use crate::google::Job;
use crate::pipeline::job::labels::LaunchLabels;

/// The job's launch labels, unless it got them by an outside update or a clone, which copy them.
pub fn launch_stamp(job: &Job) -> Option<LaunchLabels> {
    let is_copy = |stamp: &LaunchLabels| {
        stamp.is_cloned_to(&job.name) || job.replace_job_id.as_deref().is_some_and(|old| !stamp.follows(old))
    };
    jobs::stamp(job).filter(|stamp| !is_copy(stamp))
}
