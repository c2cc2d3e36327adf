//! Times a command, watches its plugins, and prints tables.

use std::collections::HashMap;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Linux counts a process's time in hundredths of a second.
const TICKS_PER_SECOND: f64 = 100.0;

/// In seconds. The command must succeed, which for `plan -detailed-exitcode` means that the plan is empty.
pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    finish(start(command), command);
    started.elapsed().as_secs_f64()
}

fn start(command: &mut Command) -> Child {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    child.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
}

fn finish(child: Child, command: &Command) {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{:?} ended with {}:\n{stdout}{stderr}", command.get_args(), output.status);
    assert!(!stdout.contains("could not be"), "{:?} skipped a check:\n{stdout}", command.get_args());
}

pub struct Usage {
    pub seconds: f64,
    /// The largest resident size that any plugin process reached. Not a number on a system without `/proc`.
    pub plugin_mib: f64,
    /// Of all plugin processes together.
    pub plugin_cpu_seconds: f64,
}

/// Like [`time`], but also samples the command's children, which takes a little of the processor.
pub fn watch(command: &mut Command) -> Usage {
    let (started, child, has_ended) = (Instant::now(), start(command), AtomicBool::new(false));
    let cli = child.id();
    let sample = || {
        let (mut peak, mut cpu) = (f64::NAN, HashMap::new());
        while !has_ended.load(Ordering::Relaxed) {
            for plugin in plugins(cli) {
                peak = peak.max(peak_mib(&plugin).unwrap_or(f64::NAN));
                cpu.extend(cpu_seconds(&plugin).map(|seconds| (plugin, seconds)));
            }
            std::thread::sleep((started.elapsed() / 200).clamp(Duration::from_millis(2), Duration::from_millis(20)));
        }
        (peak, cpu.into_values().sum())
    };
    std::thread::scope(|scope| {
        let sampler = scope.spawn(sample);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| finish(child, command)));
        let seconds = started.elapsed().as_secs_f64();
        has_ended.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (plugin_mib, plugin_cpu_seconds) = sampler.join().unwrap();
        Usage { seconds, plugin_mib, plugin_cpu_seconds }
    })
}

/// Until it has started the plugin, a child still shows the CLI's name and memory.
fn plugins(cli: u32) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{cli}/task")).into_iter().flatten().flatten();
    let children: String = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    let is_plugin = |pid: &&str| about(pid, "comm").is_some_and(|name| name.starts_with("terraform-prov"));
    children.split_whitespace().filter(is_plugin).map(str::to_owned).collect()
}

fn about(pid: &str, file: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/{pid}/{file}")).ok()
}

fn peak_mib(pid: &str) -> Option<f64> {
    let kib: f64 = about(pid, "status")?.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

fn cpu_seconds(pid: &str) -> Option<f64> {
    let stat = about(pid, "stat")?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| Some(ticks.parse::<f64>().ok()? / TICKS_PER_SECOND)).sum()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

pub fn print_header(columns: &[&str]) {
    println!("\n| {} |\n|---{}|", columns.join(" | "), "|--:".repeat(columns.len() - 1));
}

pub fn print_row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

/// `1 job`, `2,500 jobs`.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        0..1000 => format!("{count} {noun}s"),
        _ => format!("{},{:03} {noun}s", count / 1000, count % 1000),
    }
}
