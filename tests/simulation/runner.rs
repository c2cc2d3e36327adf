//! Runs histories on every core, and makes a failing one short enough to read.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};

use regex::Regex;
use terraform_provider_dataflow::emulator::JobReport;

use crate::Verdict;
use crate::history::{History, Step};
use crate::world::{Tally, World};

/// A run stops early after this many failures.
const MOST_FAILURES: usize = 400;

static NO_BACKTRACES: Once = Once::new();

pub struct Report {
    pub verdict: Verdict,
    pub log: Vec<String>,
    pub tally: Tally,
    /// The places of the requests of the history's last command.
    pub places: Vec<(u32, u32)>,
    pub jobs: Vec<JobReport>,
}

pub fn run(history: &History, is_traced: bool) -> Report {
    NO_BACKTRACES.call_once(|| {
        // As in the provider's `main`: under RUST_BACKTRACE, each diagnostic would get a backtrace.
        // SAFETY: these tests read the environment only through `std::env`, which takes the same lock.
        unsafe { std::env::set_var("RUST_LIB_BACKTRACE", "0") };
    });
    fastrand::seed(history.seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let (mut world, mut places) = (World::new(history, is_traced), Vec::new());
        let verdict = Box::pin(async {
            for step in &history.steps {
                world.take(step).await?;
            }
            places = world.places.clone();
            world.converge().await?;
            world.tear_down().await
        })
        .await;
        world.count("histories");
        world.tally.insert("requests".to_owned(), world.emulator.request_count());
        Report { verdict, log: world.log, tally: world.tally, places, jobs: world.emulator.jobs() }
    })
}

fn kind(verdict: &Verdict) -> Option<&str> {
    verdict.as_ref().err()?.split(':').next()
}

/// Drops each step and mishap that the failure does not need.
fn shrink(history: &History) -> History {
    let (mut shortest, verdict) = (history.clone(), run(history, false).verdict);
    // With fewer steps, a mishap would only have less to strike.
    if kind(&verdict) == Some("a mishap never struck") {
        return shortest;
    }
    let mut attempt = |change: &dyn Fn(&mut Vec<Step>)| {
        let mut shorter = shortest.clone();
        change(&mut shorter.steps);
        if kind(&run(&shorter, false).verdict) == kind(&verdict) {
            shortest = shorter;
        }
    };
    for (index, step) in history.steps.iter().enumerate().rev() {
        let count = if let Step::Apply(mishaps) | Step::Destroy(mishaps) = step { mishaps.len() } else { 0 };
        for mishap in (0..count).rev() {
            attempt(&|steps| {
                if let Step::Apply(mishaps) | Step::Destroy(mishaps) = &mut steps[index] {
                    mishaps.remove(mishap);
                }
            });
        }
        attempt(&|steps| drop(steps.remove(index)));
    }
    shortest
}

fn describe(history: &History, is_traced: bool) -> String {
    let Report { verdict, log, jobs, .. } = run(history, is_traced);
    let job = |job: &JobReport| {
        let by = if job.launched_outside { "outside" } else { "ours" };
        let (revision, target) = (job.launch.parameters.get("revision"), &job.target);
        let states: Vec<String> = job.history.iter().map(|step| format!("{:?} {}", step.state, step.time)).collect();
        format!(
            "  {} {} in {} ({by}, {revision:?}, {} of {target:?}): {}\n",
            job.id,
            job.name,
            job.region,
            job.role,
            states.join(", ")
        )
    };
    let (outcome, listed) = (verdict.err().unwrap_or("passed".to_owned()), jobs.iter().map(job).collect::<String>());
    let History { seed, alternatives, engine, .. } = history;
    let text = format!(
        "DATAFLOW_SIM_SEED={seed}: {outcome}\nengine: {engine}, {alternatives:?}\n{}\njobs:\n{listed}",
        log.join("\n")
    );
    // Jobs are numbered in the order of their launches, and times lose their year and their fraction.
    let text = (1..).zip(&jobs).fold(text, |text, (number, job)| text.replace(&job.id, &format!("#{number}")));
    Regex::new(r"\d{4}-(\d\d-\d\d)T([\d:]{8})\.\d+Z").unwrap().replace_all(&text, "$1 $2").into_owned()
}

#[track_caller]
pub fn replay(history: &History) {
    assert!(run(history, false).verdict.is_ok(), "{}", describe(&shrink(history), true));
    println!("{}", describe(history, true));
}

pub fn run_all(indices: Range<u64>, history: impl Fn(u64) -> History + Sync) {
    let (next, tally, failures) =
        (AtomicU64::new(indices.start), Mutex::new(Tally::new()), Mutex::new(BTreeMap::new()));
    let work = || {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < indices.end
            && failures.lock().unwrap().len() < MOST_FAILURES
        {
            let report = run(&history(index), false);
            let mut tally = tally.lock().unwrap();
            report.tally.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
            failures.lock().unwrap().extend(kind(&report.verdict).map(|kind| (index, kind.to_owned())));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let tally: String =
        tally.into_inner().unwrap().iter().map(|(what, count)| format!("{count:>10} {what}\n")).collect();
    // Unlike `println`, this is shown for a test that passes.
    std::io::stdout().write_all(format!("\n{tally}").as_bytes()).unwrap();
    let mut kinds = BTreeMap::<String, Vec<u64>>::new();
    failures.into_inner().unwrap().into_iter().for_each(|(index, kind)| kinds.entry(kind).or_default().push(index));
    let mut summary = String::new();
    for (kind, indices) in &kinds {
        println!("{}", describe(&shrink(&history(indices[0])), false));
        summary += &format!("{:>5} {kind}: {:?}\n", indices.len(), &indices[..indices.len().min(8)]);
    }
    assert!(kinds.is_empty(), "the first of each kind is shown above, shortened:\n{summary}");
}
