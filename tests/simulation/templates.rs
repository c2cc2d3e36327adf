//! The templates in Cloud Storage, and which build of them each job ran.

use serde_json::json;
use terraform_provider_dataflow::emulator::{Emulator, JobReport, SampleTemplate, State, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Template {
    #[default]
    Good,
    Incompatible,
    FailsToLaunch,
    Crashes,
    LogsErrors,
    /// Breaks the health gate's limits on metrics, and logs nothing.
    Lags,
    NeverDrains,
}

impl Template {
    pub const BAD: [Self; 6] =
        [Self::Incompatible, Self::FailsToLaunch, Self::Crashes, Self::LogsErrors, Self::Lags, Self::NeverDrains];

    pub fn path(self, is_classic: bool) -> String {
        format!("gs://templates/{}/{self:?}", if is_classic { "classic" } else { "flex" })
    }

    pub fn of(job: &JobReport) -> Self {
        let name = job.launch.template.rsplit('/').next().unwrap_or_default();
        Self::BAD.into_iter().find(|template| format!("{template:?}") == name).unwrap_or(Self::Good)
    }

    fn write(self, emulator: &Emulator, build: usize) {
        let mut traits = match self {
            Self::Good => json!({}),
            Self::Incompatible => json!({ "steps": ["Count:OtherCoder"] }),
            Self::FailsToLaunch => json!({ "failsToLaunch": true }),
            Self::Crashes => json!({ "failsAfterSeconds": 100 }),
            Self::LogsErrors => json!({ "errorMessages": ["A row was refused."] }),
            Self::Lags => json!({ "backlogBytes": 1_000_000_000 }),
            Self::NeverDrains => json!({ "neverDrains": true }),
        };
        traits["echoParameters"] = true.into();
        // Each build has other content, and behaves the same.
        traits["backlogElements"] = build.into();
        emulator.put_template(&self.path(false), &SampleTemplate::flex().traits(traits.clone()));
        emulator.put_template(&self.path(true), &SampleTemplate::classic().traits(traits));
    }
}

#[derive(Default)]
pub struct Bucket {
    stored: Vec<Template>,
    overwrites: Vec<Time>,
}

impl Bucket {
    pub fn store(&mut self, emulator: &Emulator, template: Template) {
        if !self.stored.contains(&template) {
            self.stored.push(template);
            template.write(emulator, self.overwrites.len());
        }
    }

    /// Writes a new build over every template.
    pub fn overwrite(&mut self, emulator: &Emulator) {
        self.overwrites.push(emulator.now());
        self.stored.iter().for_each(|template| template.write(emulator, self.overwrites.len()));
    }

    pub fn newest_build(&self) -> usize {
        self.overwrites.len()
    }

    pub fn was_overwritten(&self, job: &JobReport) -> bool {
        self.build_of(job) != self.newest_build()
    }

    /// Whether the job's build was written as it was launched, and then overwritten or out of reach.
    pub fn was_unseen(&self, job: &JobReport, had_outage: bool) -> bool {
        let (build, launched) = (self.build_of(job), job.history[0].time);
        let (written, replaced) = (self.overwrites[..build].last(), self.overwrites.get(build));
        let is_before_first_look = |time: &Time| job.entered(State::Running).is_none_or(|ran| *time <= ran.after(15.0));
        written.is_some_and(|time| *time >= launched.before(1.0))
            && (had_outage || replaced.is_some_and(is_before_first_look))
    }

    pub fn build_of(&self, job: &JobReport) -> usize {
        self.overwrites.iter().filter(|time| Some(time.unix_micros()) <= job.template_generation).count()
    }
}
