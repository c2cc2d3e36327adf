//! A picture of which job ran when.

use crate::emulator::dataflow::Job;
use crate::emulator::{Emulator, Records, State, Time};

const COLUMNS: usize = 60;
const LEGEND: &str = ". starting   # running   ~ draining   x cancelling   = paused";

impl Emulator {
    /// One line for each job. Columns are spread over the state changes, not over time, so that an idle day between
    /// two rollouts does not squeeze them out of sight.
    pub fn timeline(&self) -> String {
        let cloud = self.cloud();
        let mut changes: Vec<Time> = cloud.jobs.all().flat_map(|job| &job.history).map(|change| change.time).collect();
        changes.sort_unstable();
        changes.dedup();
        let Some(&origin) = changes.first() else { return "No job has been launched.\n".to_owned() };
        let columns = changes.len() * (COLUMNS / changes.len()).max(1);
        let columns = columns.min(2 * COLUMNS);
        let name_width = cloud.jobs.all().map(|job| job.launch.name.len()).max().unwrap_or(0).max("JOB".len());
        let line = |[name, role, bar, from, to, state]: [&str; 6]| {
            format!("{name:name_width$}  {role:16}  {bar:columns$}  {from:>8}  {to:>8}  {state}\n")
        };
        let mut text = line(["JOB", "LAUNCHED AS", "", "RAN FROM", "UNTIL", "STATE"]);
        for job in cloud.jobs.all() {
            let bar: String =
                (0..columns).map(|column| symbol(job, changes[column * changes.len() / columns])).collect();
            let [from, to] = [job.first_time_in(State::Running), job.ended()].map(|time| elapsed(origin, time));
            let state = format!("{:?}", job.state()).to_lowercase();
            text += &line([&job.launch.name, job.role.name(), &bar, &from, &to, &state]);
        }
        let records: String = cloud.records().iter().map(records_line).collect();
        let gap = if records.is_empty() { "" } else { "\n" };
        format!("{text}\n{LEGEND}   (in order of events, not to scale)\n{gap}{records}")
    }
}

fn records_line(records: &Records) -> String {
    let Records { pipeline, lost, repeated, .. } = records;
    let (source, pause) = (serde_json::json!(records.source), clock_face(records.longest_pause_seconds));
    let source = source.as_str().unwrap_or_default();
    format!("Records of {pipeline} ({source}): {lost} lost, {repeated} repeated, longest pause {pause}\n")
}

fn symbol(job: &Job, time: Time) -> char {
    match job.history.iter().rfind(|change| change.time <= time).map(|change| change.state) {
        Some(State::Queued | State::Pending) => '.',
        Some(State::Running) => '#',
        Some(State::Draining) => '~',
        Some(State::Cancelling) => 'x',
        Some(State::Pausing | State::Paused) => '=',
        _ => ' ',
    }
}

fn elapsed(origin: Time, time: Option<Time>) -> String {
    time.map_or("-".to_owned(), |time| clock_face(time.seconds_since(origin) as u64))
}

fn clock_face(seconds: u64) -> String {
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
