//! A command in its own process group, and what it printed.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

/// No test waits this long for anything, unless that thing hangs.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `probe` gives a value; `None` once patience runs out.
pub fn poll<T>(probe: impl FnMut() -> Option<T>) -> Option<T> {
    poll_for(PATIENCE, probe)
}

fn poll_for<T>(patience: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + patience;
    loop {
        match probe() {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(4)),
            found => return found,
        }
    }
}

/// Dropping it kills the group, so a failed test leaves nothing running.
pub struct Running {
    child: Child,
    description: String,
    started: Instant,
    patience: Duration,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let writer = |file: &NamedTempFile| File::try_clone(file.as_file()).unwrap();
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let description = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let child =
            command.process_group(0).stdin(Stdio::null()).stdout(writer(&stdout)).stderr(writer(&stderr)).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot run `{description}`: {error}"));
        Self { child, description, started: Instant::now(), patience: PATIENCE, stdout, stderr }
    }

    pub fn with_patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has printed so far.
    pub fn output(&self) -> String {
        read(&self.stdout) + &read(&self.stderr)
    }

    #[track_caller]
    pub fn wait(mut self) -> Run {
        let Some(status) = poll_for(self.patience, || self.child.try_wait().unwrap()) else {
            panic!("`{}` did not end:\n{}", self.description, self.output());
        };
        Run {
            description: self.description.clone(),
            code: status.code(),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
            took: self.started.elapsed(),
        }
    }

    /// Ctrl-C as a terminal sends it, to the whole group. The result's `took` counts from the signal.
    #[track_caller]
    pub fn interrupt(mut self) -> Run {
        self.signal("INT");
        self.started = Instant::now();
        self.wait()
    }

    /// `kill -9` of the command and its plugins.
    #[track_caller]
    pub fn kill(mut self) -> Run {
        self.signal("KILL");
        self.wait()
    }

    /// Once the child has been reaped its id may belong to someone else, so it is signalled only before.
    fn signal(&mut self, name: &str) {
        if self.is_running() {
            Command::new("sh").arg("-c").arg(format!("kill -s {name} -- -{}", self.child.id())).status().unwrap();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal("KILL");
        self.child.wait().unwrap();
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

/// A command that has ended. Its assertions chain, and print all the output when they fail.
#[derive(Clone)]
pub struct Run {
    description: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ")
}

impl Run {
    /// Both streams on one line, so that a phrase is found wherever the CLI wrapped it.
    pub fn text(&self) -> String {
        unwrapped(&format!("{} {}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in the output of {self:?}"))
    }

    #[track_caller]
    pub fn expect(&self, holds: bool, expectation: &str) -> &Self {
        assert!(holds, "expected {expectation} from {self:?}");
        self
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        self.expect(self.code == Some(0), "success")
    }

    #[track_caller]
    pub fn failed(&self) -> &Self {
        self.expect(self.code == Some(1), "exit code 1")
    }

    #[track_caller]
    pub fn says(&self, phrase: &str) -> &Self {
        self.expect(self.text().contains(&unwrapped(phrase)), &format!("{phrase:?}"))
    }

    #[track_caller]
    pub fn never_says(&self, phrase: &str) -> &Self {
        self.expect(!self.text().contains(&unwrapped(phrase)), &format!("no {phrase:?}"))
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "`{}`, which ended with {:?}:\n{}{}", self.description, self.code, self.stdout, self.stderr)
    }
}
