//! The machine that runs a Flex template's image to build the job's graph.

use super::agenda::Event;
use super::defaults::launcher_folder;
use super::effective::UNKNOWN_GO_FLAG;
use super::job::{Key, State};
use super::sdk::Sdk;
use crate::emulator::alternatives::GoEngineFlag;
use crate::emulator::cloud::Cloud;

const FAILED: &str = "Error occurred in the launcher container: Template launch failed. See console logs.";

impl Cloud {
    pub(super) fn leave_launcher(&mut self, key: Key) {
        let job = &self.jobs[key];
        let meets_unknown_flag = job.template.sdk == Sdk::Go
            && job.effective.sets_engine_flag()
            && self.config.alternatives.go_engine_flag == GoEngineFlag::FailedJob;
        let error = match job.traits.fails_to_launch {
            true => Some(job.traits.launcher_error.as_str()),
            false => meets_unknown_flag.then_some(UNKNOWN_GO_FLAG),
        };
        let ending = error.map_or("Template launch successful.".to_owned(), |error| {
            format!("{error}\nError: Template launch failed: exit status 1")
        });
        let log = format!("Started template launcher.\nExecuting: pipeline{}\n{ending}\n", job.arguments());
        self.storage.write(&format!("{}/console_logs", launcher_folder(job)), Some(log.into()), self.now);
        if error.is_some() {
            return self.fail_by_trait(key, FAILED);
        }
        self.enter(key, State::Pending);
        self.schedule(self.config.durations.pending, key, Event::Start);
    }
}
