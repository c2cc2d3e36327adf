//! What other people, and fate, do to the project.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::json;
use terraform_provider_dataflow::emulator::{Act, Emulator, JobReport, OutsideLaunch};

use crate::config::{PROJECT, REGIONS, SUBSCRIPTION};
use crate::jobs::is_pipeline;
use crate::sources::TOPIC;
use crate::templates::{Bucket, Template};

#[derive(Clone, Copy, Debug)]
pub enum Deed {
    /// On the pipeline's newest active job.
    OnNewest(Action),
    OnOldest(Action),
    /// A launch of some other pipeline under that name, in the region of the pipeline's newest job.
    Stranger(&'static str),
    /// A launch, in that region, of some other pipeline that reads our subscription.
    Reader(&'static str),
    OverwriteTemplates,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Drain,
    Cancel,
    Fail,
    /// An in-place update by a tool that copies the job's labels.
    Update,
    UpdateWithoutLabels,
    Rescale,
    Pause,
    /// The job fails, and a stranger takes its name.
    Usurp,
}

#[derive(Clone)]
pub struct Outside {
    pub emulator: Emulator,
    bucket: Arc<Mutex<Bucket>>,
    faults: Arc<AtomicU32>,
}

impl Outside {
    pub fn new(emulator: &Emulator) -> Self {
        Self { emulator: emulator.clone(), bucket: Arc::default(), faults: Arc::default() }
    }

    /// How often a job has been stopped, paused or updated.
    pub fn faults(&self) -> u32 {
        self.faults.load(Ordering::Relaxed)
    }

    pub fn bucket(&self) -> MutexGuard<'_, Bucket> {
        self.bucket.lock().unwrap()
    }

    /// A deed that the service refuses is a deed that did not happen.
    pub fn commit(&self, deed: Deed) {
        // No two things happen at one instant.
        self.emulator.advance(Duration::from_millis(1));
        let jobs: Vec<JobReport> = self.emulator.jobs().into_iter().filter(is_pipeline).collect();
        let mut active = jobs.iter().filter(|job| !job.state.is_terminal());
        match deed {
            Deed::OnNewest(action) => active.next_back().into_iter().for_each(|job| self.act(job, action)),
            Deed::OnOldest(action) => active.next().into_iter().for_each(|job| self.act(job, action)),
            Deed::Stranger(name) => drop(self.launch(name, jobs.last().map_or(REGIONS[0], |job| &job.region), None)),
            Deed::Reader(region) => drop(self.launch("reader", region, Some(SUBSCRIPTION))),
            Deed::OverwriteTemplates => self.bucket().overwrite(&self.emulator),
        }
    }

    pub fn act(&self, job: &JobReport, action: Action) {
        let parameters = json!({ "revision": "outside" });
        let act = match action {
            Action::Drain => Act::Drain,
            Action::Cancel => Act::Cancel,
            Action::Fail | Action::Usurp => Act::Fail("The workers were lost.".to_owned()),
            Action::Update => Act::Update(json!({ "parameters": parameters })),
            Action::UpdateWithoutLabels => {
                Act::Update(json!({ "parameters": parameters, "environment": { "additionalUserLabels": null } }))
            }
            Action::Rescale => Act::Rescale { min_workers: Some(4), max_workers: Some(50), utilization_hint: None },
            Action::Pause => Act::Pause,
        };
        let is_fault = self.emulator.act(&job.id, act).is_ok() && action != Action::Rescale;
        self.faults.fetch_add(is_fault.into(), Ordering::Relaxed);
        if action == Action::Usurp {
            self.launch(&job.name, &job.region, None);
        }
    }

    /// Launches a job of some other pipeline.
    pub fn launch(&self, name: &str, region: &str, input: Option<&str>) -> Option<JobReport> {
        let launch = OutsideLaunch {
            project: PROJECT.to_owned(),
            region: region.to_owned(),
            name: name.to_owned(),
            template: Template::Good.path(false),
            parameters: input.map(|input| ("input".to_owned(), input.to_owned())).into_iter().collect(),
            ..OutsideLaunch::default()
        };
        self.emulator.launch_outside(launch).ok()
    }

    /// A backlog that is a week old cannot be kept in a snapshot, so then a new subscription of the topic is used.
    pub fn snapshot_subscription(&self, name: &str) {
        let is_taken = |subscription: &str| {
            let body = json!({ "subscription": subscription }).to_string();
            let request = http::Request::put(format!("/v1/{name}")).header("content-type", "application/json");
            let answer = self.emulator.handle(request.body(body.into()).unwrap()).now_or_never().flatten();
            answer.is_some_and(|answer| answer.status().is_success())
        };
        if !is_taken(SUBSCRIPTION) {
            let fresh = name.replace("/snapshots/", "/subscriptions/");
            self.emulator.put_subscription(&fresh, TOPIC);
            assert!(is_taken(&fresh), "no snapshot {name}");
        }
    }
}
