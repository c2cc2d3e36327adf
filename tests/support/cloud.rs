//! Shortcuts over the emulator's control API.

use std::time::Duration;

use super::process::poll;
use super::world::TIME_SCALE;
use super::{Act, JobReport, Kind, Launch, LoggedRequest, OutsideLaunch, PROJECT, REGION, SampleTemplate, State};
use super::{SUBSCRIPTION, TOPIC, Value, World, template};

impl World {
    /// Adds a template that `job_from` can name, or overwrites one. `traits` are those of the emulator's guide.
    pub fn template_with(&self, kind: Kind, name: &str, traits: Value) -> &Self {
        self.put_template(&template(kind, name), &SampleTemplate::new(kind).traits(traits));
        self
    }

    /// For a test whose `to_time` is a fixed date.
    pub fn retain_all_messages(&self) {
        self.put_retaining_subscription(SUBSCRIPTION, TOPIC, Duration::from_secs(200 * 365 * 86_400));
    }

    /// Every request that is not a read.
    pub fn changes(&self) -> Vec<LoggedRequest> {
        let is_read =
            |request: &LoggedRequest| request.method == "GET" || request.path.ends_with(":testIamPermissions");
        self.requests().into_iter().filter(|request| !is_read(request)).collect()
    }

    pub fn requests_to(&self, method: &str, path_part: &str) -> Vec<LoggedRequest> {
        let is_wanted = |request: &LoggedRequest| request.method == method && request.path.contains(path_part);
        self.requests().into_iter().filter(is_wanted).collect()
    }

    /// Every launch request in the log, refused ones included.
    pub fn launch_requests(&self) -> Vec<LoggedRequest> {
        self.requests().into_iter().filter(LoggedRequest::is_launch).collect()
    }

    /// The launches from clients that became jobs, in one form for both kinds of template.
    pub fn launches(&self) -> Vec<Launch> {
        self.jobs().into_iter().filter(|job| !job.launched_outside).map(|job| job.launch).collect()
    }

    #[track_caller]
    pub fn last_launch(&self) -> Launch {
        self.launches().pop().expect("a launch")
    }

    /// The state of every job ever launched, oldest first.
    pub fn states(&self) -> Vec<State> {
        self.jobs().iter().map(|job| job.state).collect()
    }

    /// `World::job` writes a configuration, so this is the way to look a job up.
    #[track_caller]
    pub fn report(&self, id: &str) -> JobReport {
        self.emulator.job(id).expect("a job with that id")
    }

    /// Asserts that exactly one job is active, and that it runs.
    #[track_caller]
    pub fn only_job(&self) -> JobReport {
        let mut active = self.active_jobs();
        assert_eq!(active.iter().map(|job| job.state).collect::<Vec<_>>(), [State::Running], "the active jobs");
        active.remove(0)
    }

    /// Asserts that exactly one job is active, that it runs, and that state tracks it.
    #[track_caller]
    pub fn tracked_job(&self) -> JobReport {
        let job = self.only_job();
        assert_eq!(self.job_id(), job.id, "the job in state");
        job
    }

    /// Acts as someone else, or as fate.
    #[track_caller]
    pub fn outside(&self, job_id: &str, act: Act) -> JobReport {
        self.act(job_id, act).unwrap()
    }

    /// Launches someone else's job and lets it start. `inputs` may hold `parameters`, `environment` and `region`.
    #[track_caller]
    pub fn outside_job(&self, name: &str, template: &str, inputs: Value) -> JobReport {
        let inputs: OutsideLaunch = serde_json::from_value(inputs).unwrap();
        let region = if inputs.region.is_empty() { REGION.to_owned() } else { inputs.region.clone() };
        let launch =
            OutsideLaunch { project: PROJECT.into(), region, name: name.into(), template: template.into(), ..inputs };
        let id = self.launch_outside(launch).unwrap().id;
        self.settle();
        self.report(&id)
    }

    /// Skips ten emulated minutes: time for a launch, drain or rescale to finish and to show in Monitoring.
    pub fn settle(&self) {
        self.skip("10m");
    }

    /// Moves the emulator's clock forward by a duration such as `31d`.
    #[track_caller]
    pub fn skip(&self, duration: &str) {
        let duration: Duration = humantime::parse_duration(duration).unwrap();
        self.advance(duration);
    }

    /// Stops the emulator's clock, so that jobs stay as they are.
    pub fn freeze(&self) {
        self.set_time_scale(0.0);
    }

    pub fn thaw(&self) {
        self.set_time_scale(TIME_SCALE);
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        assert!(poll(|| holds(self).then_some(())).is_some(), "timed out waiting until {what}");
    }

    /// Waits until the job at that position in launch order, from 0, is or has been in that state.
    #[track_caller]
    pub fn wait_for_job(&self, position: usize, state: State) -> JobReport {
        let reached = |world: &Self| world.jobs().get(position).is_some_and(|job| job.entered(state).is_some());
        self.wait_until(&format!("job {position} is {state:?}"), reached);
        self.jobs().remove(position)
    }

    /// Waits until every fault has struck, as when a request is hanging.
    #[track_caller]
    pub fn wait_for_faults(&self) {
        self.wait_until("every fault has struck", |world| world.faults().is_empty());
    }
}
