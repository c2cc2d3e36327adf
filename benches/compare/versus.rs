//! Whole CLI commands with this provider, with hashicorp/google and with no provider, in turn.

use std::thread;
use std::time::Duration;

use crate::measure::{counted, median, print_header, print_row};
use crate::service::LATENCY;
use crate::stage::{Contestant, Stage};
use crate::support::json;

pub const EMPTY_PLAN: &str = "plan -detailed-exitcode";
const CONTESTANTS: [Contestant; 3] = [Contestant::Ours, Contestant::Peer, Contestant::Floor];
const DESTROYS: u32 = 7;
/// By this time both providers poll as seldom as they ever will, as in a real drain of minutes.
const SHORTEST_DRAIN: f64 = 21.0;
/// hashicorp/google's pause between two polls. The drains end at evenly spread points of it.
const DRAIN_SPREAD: f64 = 5.0;

/// One measurement of each of [`CONTESTANTS`].
type Round = [f64; 3];

pub fn run() {
    let [one, default_quota, large] = [1, 25, 250].map(|count| {
        eprintln!("Creating {}", counted(count, "job"));
        CONTESTANTS.map(|contestant| Stage::with_jobs(contestant, count))
    });
    describe_setting(&one[0]);
    print_header(&["Work", "This provider", "hashicorp/google", "Floor", "Ratio", "Range", "Goal"]);
    report("`validate`, 1 job", "s", 5.0, &rounds(&one, "validate", 15));
    report("`plan`, 1 job", "s", 4.0, &rounds(&one, EMPTY_PLAN, 15));
    report("`plan`, 25 jobs", "s", 4.0, &rounds(&default_quota, EMPTY_PLAN, 15));
    report("`plan`, 250 jobs", "s", 2.0, &rounds(&large, EMPTY_PLAN, 7));
    for (stages, count) in [(&one, 1), (&large, 250)] {
        let memory = [(); 3].map(|()| stages.each_ref().map(|stage| stage.watch(EMPTY_PLAN).plugin_mib));
        report(&format!("Plugin's peak memory, plan of {}", counted(count, "job")), "MiB", 8.0, &memory);
    }
    report("`destroy`, time beyond the drain", "s", 3.0, &destroys());
}

fn describe_setting(stage: &Stage) {
    let version = stage.cli("version").output().unwrap().stdout;
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find(|line| line.starts_with("model name")).and_then(|line| line.split_once(": "));
    println!(
        "\n{}, {} cores of {}, {} ms a request",
        String::from_utf8_lossy(&version).lines().next().unwrap(),
        thread::available_parallelism().unwrap(),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        LATENCY.as_millis()
    );
}

/// The first round only warms the file cache.
fn rounds(stages: &[Stage; 3], arguments: &str, count: usize) -> Vec<Round> {
    let all: Vec<Round> = (0..=count).map(|_| stages.each_ref().map(|stage| stage.time(arguments))).collect();
    all[1..].to_vec()
}

/// The drains overlap, to save time. Each command starts when the one before has nothing left to do but wait.
fn destroys() -> Vec<Round> {
    let drain = |round| SHORTEST_DRAIN + DRAIN_SPREAD * f64::from(round) / f64::from(DESTROYS);
    let prepare = |round| (drain(round), CONTESTANTS.map(|contestant| Stage::with_jobs(contestant, 1)));
    let prepared: Vec<_> = (0..DESTROYS).map(prepare).collect();
    thread::scope(|scope| {
        let mut started = Vec::new();
        for (drain, [ours, peer, floor]) in &prepared {
            let floor = floor.time("destroy -auto-approve");
            let pair = [ours, peer].map(|stage| {
                stage.service.configure(json!({ "durations": { "drain": drain } }));
                let destroy = scope.spawn(move || stage.time("destroy -auto-approve") - drain);
                while !destroy.is_finished() && stage.service.get("jobs")[0]["stopRequests"] == json!([]) {
                    thread::sleep(Duration::from_millis(100));
                }
                destroy
            });
            started.push((pair, floor));
        }
        started.into_iter().map(|([ours, peer], floor)| [ours.join().unwrap(), peer.join().unwrap(), floor]).collect()
    })
}

/// The ratio is the median of each round's own, so that a slow spell of the machine counts against both sides.
fn report(work: &str, unit: &str, goal: f64, rounds: &[Round]) {
    let cell = |column: usize| match median(rounds.iter().map(|round| round[column])) {
        value if value.is_nan() => String::new(),
        value => format!("{value:.*} {unit}", if unit == "s" { 2 } else { 1 }),
    };
    let ratios = || rounds.iter().map(|[ours, peer, _]| peer / ours);
    let ratio = median(ratios());
    let (least, most) = (ratios().fold(f64::NAN, f64::min), ratios().fold(f64::NAN, f64::max));
    print_row(&[
        work.to_owned(),
        cell(0),
        cell(1),
        cell(2),
        format!("**{ratio:.1}x**"),
        format!("{least:.1} to {most:.1}"),
        format!("{goal}x, {}", if ratio >= goal { "met" } else { "missed" }),
    ]);
}
