//! The release build of the emulator, in a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::stage::release_program;
use crate::support::{CLASSIC, Value, json};

pub const LATENCY: Duration = Duration::from_millis(50);
/// Enough for new jobs to have a full window of Monitoring samples.
const HEAD_START: Duration = Duration::from_secs(30 * 60);

pub struct Service {
    pub host: String,
    process: Child,
}

impl Service {
    /// The clock runs at real speed, behind this machine's until [`Self::settle`]. Jobs start and stop at once.
    pub fn start() -> Self {
        let start = humantime::format_rfc3339_millis(SystemTime::now() - HEAD_START).to_string();
        let mut command = Command::new(release_program("dataflow-emulator"));
        command.args(["--listen", "127.0.0.1:0", "--start", &start]).stdout(Stdio::piped());
        let mut process = command.spawn().expect("the release build of the emulator");
        let announcement = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let service = Self { host: announcement.split_once('=').unwrap().1.to_owned(), process };
        service.configure(json!({ "logRequests": false, "durations": { "pending": 0, "drain": 0, "inFlight": 0 } }));
        service.put_object(CLASSIC, json!({ "type": "JOB_TYPE_STREAMING", "steps": [{ "name": "s1" }] }));
        service
    }

    /// Ends the preparations: the jobs grow old, the clock catches up, and each request takes [`LATENCY`].
    pub fn settle(&self) {
        ureq::post(self.url("clock")).send_json(json!({ "advance": format!("{}s", HEAD_START.as_secs()) })).unwrap();
        self.configure(json!({ "latency": LATENCY.as_secs_f64() }));
    }

    pub fn configure(&self, patch: Value) {
        ureq::patch(self.url("config")).send_json(patch).unwrap();
    }

    pub fn put_object(&self, path: &str, content: Value) {
        ureq::put(self.url(&path.replace("gs://", "objects/"))).send_json(content).unwrap();
    }

    pub fn get(&self, path: &str) -> Value {
        let mut answer = ureq::get(self.url(path)).call().unwrap();
        serde_json::from_reader(BufReader::new(answer.body_mut().as_reader())).unwrap()
    }

    /// How many requests `work` makes.
    pub fn count_requests(&self, work: impl FnOnce()) -> usize {
        ureq::delete(self.url("requests")).call().unwrap();
        self.configure(json!({ "logRequests": true }));
        work();
        self.configure(json!({ "logRequests": false }));
        self.get("requests").as_array().unwrap().len()
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/emulator/{path}", self.host)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
