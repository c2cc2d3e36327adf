//! `additional_experiments`, parsed once into the job's own entries and a policy in which no conflict can be written.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::problem::{Problem, near_miss};
use super::settings::EXPERIMENTS;
use super::{duration, forms};

pub const PARALLEL_STRATEGY: &str = "update_strategy_parallel_job_update";
pub const IN_PLACE_STRATEGY: &str = "update_strategy_in_place_update";
pub const TARGET_NAME: &str = "parallel_replace_job_name";
pub const TARGET_ID: &str = "parallel_replace_job_id";
pub const OVERLAP: &str = "parallel_replace_job_min_parallel_pipelines_duration";
pub const STOP_LIMIT: &str = "parallel_replace_job_max_stop_duration";
pub const CANCEL_AT_LIMIT: &str = "parallel_replace_job_cancel_on_drain_timeout";
pub const PREALLOCATE: &str = "parallel_replace_job_preallocate_compute_resources";
pub const UPSERT: &str = "create_or_update_job";
pub const AT_LEAST_ONCE: &str = "streaming_mode_at_least_once";
pub const EXACTLY_ONCE: &str = "streaming_mode_exactly_once";

const SWITCHES: [&str; 5] = [PARALLEL_STRATEGY, IN_PLACE_STRATEGY, UPSERT, AT_LEAST_ONCE, EXACTLY_ONCE];
const VALUED: [&str; 6] = [TARGET_NAME, TARGET_ID, OVERLAP, STOP_LIMIT, CANCEL_AT_LIMIT, PREALLOCATE];
const FAMILIES: [&str; 3] = ["parallel_replace_job_", "update_strategy_", "streaming_mode_"];
const LONGEST_OVERLAP: Duration = Duration::from_secs(744 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    ExactlyOnce,
    AtLeastOnce,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::ExactlyOnce => "exactly_once",
            Self::AtLeastOnce => "at_least_once",
        }
    }

    pub fn experiment(self) -> &'static str {
        match self {
            Self::ExactlyOnce => EXACTLY_ONCE,
            Self::AtLeastOnce => AT_LEAST_ONCE,
        }
    }

    /// Reads our name, the experiment, the API's enum or a template's.
    pub fn named(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase().replace('-', "_");
        let name = text.trim_start_matches("streaming_mode_");
        [Self::ExactlyOnce, Self::AtLeastOnce].into_iter().find(|mode| mode.name() == name)
    }
}

/// How long the service lets the old job drain, and whether it then cancels it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StopLimit {
    pub after: Duration,
    /// Unset, the service cancels.
    pub cancel: Option<bool>,
}

impl StopLimit {
    pub fn cancels(self) -> bool {
        self.cancel.unwrap_or(true)
    }
}

/// A replacement that the service runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    StopFirst { limit: StopLimit, preallocate: Option<bool> },
    Parallel { overlap: Duration, limit: Option<StopLimit>, preallocate: Option<bool> },
}

impl Replacement {
    pub fn overlap(self) -> Option<Duration> {
        match self {
            Self::StopFirst { .. } => None,
            Self::Parallel { overlap, .. } => Some(overlap),
        }
    }

    pub fn limit(self) -> Option<StopLimit> {
        match self {
            Self::StopFirst { limit, .. } => Some(limit),
            Self::Parallel { limit, .. } => limit,
        }
    }

    pub fn preallocate(self) -> Option<bool> {
        let (Self::StopFirst { preallocate, .. } | Self::Parallel { preallocate, .. }) = self;
        preallocate
    }

    /// Its options as the service takes them, with durations in seconds.
    pub fn entries(self) -> Vec<String> {
        let limit = self.limit();
        [
            self.overlap().map(|overlap| format!("{OVERLAP}={}s", overlap.as_secs())),
            limit.map(|limit| format!("{STOP_LIMIT}={}s", limit.after.as_secs())),
            limit.and_then(|limit| limit.cancel).map(|cancel| format!("{CANCEL_AT_LIMIT}={cancel}")),
            self.preallocate().map(|preallocate| format!("{PREALLOCATE}={preallocate}")),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// Someone else's job, which a create takes over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Name(String),
    Id(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    Unstated,
    InPlace,
    Automated {
        replacement: Replacement,
        target: Option<Target>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Experiments {
    pub policy: Policy,
    pub upsert: bool,
    pub mode: Option<Mode>,
    /// The entries that belong to the job.
    pub others: BTreeSet<String>,
    /// An automated replacement is certain, even if some of its options are not known yet.
    pub automated: bool,
}

/// Parses the entries. With `complete` false, more will be known at apply, so nothing is faulted for being absent.
pub fn parse<'a>(entries: impl IntoIterator<Item = &'a str>, complete: bool) -> (Experiments, Vec<Problem>) {
    let mut options = Options::default();
    for entry in entries {
        // A list pasted as one string is split only where it holds an option of ours: other values may hold commas.
        if entry.split(',').any(|piece| known_option(piece).is_some()) {
            entry.split(',').for_each(|piece| options.add(piece.trim()));
        } else {
            options.add(entry.trim());
        }
    }
    options.check_combinations();
    if complete {
        options.check_omissions();
    }
    options.finish()
}

fn known_option(entry: &str) -> Option<&'static str> {
    let name = entry.split('=').next().unwrap_or_default().trim();
    SWITCHES.into_iter().chain(VALUED).find(|known| known.eq_ignore_ascii_case(name))
}

/// The option that `name` misspells. Within a family only the ending counts, so that a new sibling passes.
fn misspelt_option(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase().trim_start_matches('-').replace(['-', ' '], "_");
    let known = || SWITCHES.into_iter().chain(VALUED);
    let Some((family, ending)) = FAMILIES.into_iter().find_map(|family| Some((family, name.strip_prefix(family)?)))
    else {
        let is_shortened = |option: &&str| option.replacen("_job", "", 1) == name;
        return known().find(is_shortened).or_else(|| near_miss(&name, known()));
    };
    let endings = || known().filter_map(|option| option.strip_prefix(family));
    let drops_one_word = |known: &&str| {
        let words: Vec<_> = known.split('_').collect();
        words.len() > 2
            && (0..words.len()).any(|skip| [&words[..skip], &words[skip + 1..]].concat().join("_") == ending)
    };
    let likely = near_miss(ending, endings()).or_else(|| endings().find(drops_one_word))?;
    known().find(|option| option.strip_prefix(family) == Some(likely))
}

#[derive(Clone, Debug, PartialEq)]
enum Setting {
    Switch(bool),
    Span(Duration),
    Job(String),
    /// Already reported, but still present, so that its absence is not reported too.
    Invalid,
}

#[derive(Default)]
struct Options {
    known: BTreeMap<&'static str, (Setting, String)>,
    others: BTreeSet<String>,
    problems: Vec<Problem>,
}

impl Options {
    fn refuse(&mut self, summary: &str, cause: String, fix: impl Into<String>) {
        self.problems.push(Problem::error(EXPERIMENTS, summary).cause(cause).fix(fix));
    }

    fn add(&mut self, entry: &str) {
        let (name, value) =
            entry.split_once('=').map_or((entry, None), |(name, value)| (name.trim(), Some(value.trim())));
        let Some(option) = known_option(name) else {
            if let Some(likely) = misspelt_option(name) {
                let cause = format!("`{entry}` is not an option that Dataflow knows, so it would be ignored.");
                self.refuse("Misspelt experiment", cause, format!("Did you mean `{likely}`?"));
                self.known.entry(likely).or_insert((Setting::Invalid, entry.to_owned()));
            } else if !entry.is_empty() {
                self.others.insert(entry.to_owned());
            }
            return;
        };
        let setting = self.read(option, entry, value).unwrap_or(Setting::Invalid);
        match self.known.get(option) {
            Some((earlier, other)) if *earlier != Setting::Invalid => {
                if setting != *earlier && setting != Setting::Invalid {
                    let cause = format!("`{other}` and `{entry}` give one option two values.");
                    self.refuse("Experiment is set twice", cause, "Remove one of the two entries.");
                }
            }
            _ => drop(self.known.insert(option, (setting, entry.to_owned()))),
        }
    }

    fn read(&mut self, option: &'static str, entry: &str, value: Option<&str>) -> Option<Setting> {
        let text = value.unwrap_or_default();
        let (summary, cause, fix) = match option {
            OVERLAP | STOP_LIMIT => match duration::parse(text) {
                Ok(span) if option == OVERLAP && span > LONGEST_OVERLAP => (
                    "Overlap is too long",
                    format!("`{entry}` asks for more than Dataflow's limit of 744h (31 days)."),
                    "Shorten the overlap to `744h` or less.".to_owned(),
                ),
                Ok(span) => return Some(Setting::Span(span)),
                Err(why) => {
                    ("Invalid duration", format!("The duration in `{entry}` {why}."), duration::HOW_TO_WRITE.to_owned())
                }
            },
            TARGET_NAME => match forms::job_name(text) {
                Ok(name) => return Some(Setting::Job(name)),
                Err(rejection) => {
                    ("Invalid target job", format!("The value in `{entry}` {}.", rejection.why), rejection.fix)
                }
            },
            TARGET_ID if !text.is_empty() => return Some(Setting::Job(text.to_owned())),
            TARGET_ID => {
                ("Invalid target job", format!("`{entry}` names no job."), format!("Write `{option}=JOB_ID`."))
            }
            _ if value.is_none() && SWITCHES.contains(&option) => return Some(Setting::Switch(true)),
            _ => match forms::boolean(text) {
                Ok(on) => return Some(Setting::Switch(on)),
                Err(rejection) => (
                    "Invalid boolean",
                    format!("The value in `{entry}` {}.", rejection.why),
                    format!("Write `{option}=true` or `{option}=false`."),
                ),
            },
        };
        self.refuse(summary, cause, fix);
        None
    }

    /// The entry as typed, if the option is present and not switched off.
    fn typed(&self, option: &str) -> Option<String> {
        self.known.get(option).filter(|(setting, _)| *setting != Setting::Switch(false)).map(|(_, entry)| entry.clone())
    }

    fn first_typed(&self, options: [&str; 2]) -> Option<String> {
        options.into_iter().find_map(|option| self.typed(option))
    }

    fn check_combinations(&mut self) {
        let exclusive = [
            (PARALLEL_STRATEGY, IN_PLACE_STRATEGY, "Conflicting update strategies", "choose different strategies"),
            (AT_LEAST_ONCE, EXACTLY_ONCE, "Conflicting streaming modes", "choose different streaming modes"),
            (TARGET_NAME, TARGET_ID, "Target job is given twice", "both name the job to replace"),
        ];
        for (left, right, summary, clash) in exclusive {
            if let (Some(left), Some(right)) = (self.typed(left), self.typed(right)) {
                self.refuse(summary, format!("`{left}` and `{right}` {clash}."), "Remove one of the two entries.");
            }
        }
        let strategy = self.first_typed([PARALLEL_STRATEGY, IN_PLACE_STRATEGY]);
        if let (Some(target), Some(strategy)) = (self.first_typed([TARGET_NAME, TARGET_ID]), strategy) {
            self.refuse(
                "Target job conflicts with the update strategy",
                format!(
                    "`{target}` replaces a job of another name, but `{strategy}` updates the job of the same name."
                ),
                format!("Remove `{strategy}` to take over that job, or remove the target. A rename needs no target."),
            );
        }
    }

    fn check_omissions(&mut self) {
        let chooser = self.typed(PARALLEL_STRATEGY).or(self.first_typed([TARGET_NAME, TARGET_ID]));
        let span = self.first_typed([OVERLAP, STOP_LIMIT]);
        let switched_off = self.typed(IN_PLACE_STRATEGY).is_some();
        match (chooser, span) {
            (Some(chooser), None) => self.refuse(
                "Replacement has no duration",
                format!("`{chooser}` asks for an automated replacement, but nothing says which kind."),
                format!(
                    "Add `{STOP_LIMIT}=30m` to stop the old job first, or `{OVERLAP}=10m` to run both for a while."
                ),
            ),
            (None, Some(span)) if !switched_off => self.refuse(
                "Duration has no strategy",
                format!("`{span}` applies to an automated replacement, but none is asked for."),
                format!("Add `{PARALLEL_STRATEGY}`, or remove the entry."),
            ),
            _ => {}
        }
        if self.switch(CANCEL_AT_LIMIT) == Some(true) && self.typed(STOP_LIMIT).is_none() && !switched_off {
            self.refuse(
                "Cancel on timeout has no stop limit",
                format!("`{CANCEL_AT_LIMIT}=true` cancels the old job at the stop limit, but there is none."),
                format!("Add `{STOP_LIMIT}=30m`, or remove the entry."),
            );
        }
    }

    fn setting(&self, option: &str) -> Option<&Setting> {
        self.known.get(option).map(|(setting, _)| setting)
    }

    fn switch(&self, option: &str) -> Option<bool> {
        if let Setting::Switch(on) = self.setting(option)? { Some(*on) } else { None }
    }

    fn span(&self, option: &str) -> Option<Duration> {
        if let Setting::Span(span) = self.setting(option)? { Some(*span) } else { None }
    }

    fn job(&self, option: &str) -> Option<String> {
        if let Setting::Job(job) = self.setting(option)? { Some(job.clone()) } else { None }
    }

    fn finish(self) -> (Experiments, Vec<Problem>) {
        let is_on = |option| self.switch(option) == Some(true);
        let target = self.job(TARGET_NAME).map(Target::Name).or(self.job(TARGET_ID).map(Target::Id));
        let automated = (is_on(PARALLEL_STRATEGY) || target.is_some()) && !is_on(IN_PLACE_STRATEGY);
        let limit = self.span(STOP_LIMIT).map(|after| StopLimit { after, cancel: self.switch(CANCEL_AT_LIMIT) });
        let preallocate = self.switch(PREALLOCATE);
        let replacement = match self.span(OVERLAP) {
            Some(overlap) => Some(Replacement::Parallel { overlap, limit, preallocate }),
            None => limit.map(|limit| Replacement::StopFirst { limit, preallocate }),
        };
        let policy = match replacement {
            _ if is_on(IN_PLACE_STRATEGY) => Policy::InPlace,
            Some(replacement) if automated => Policy::Automated { replacement, target },
            _ => Policy::Unstated,
        };
        let mode = [Mode::AtLeastOnce, Mode::ExactlyOnce].into_iter().find(|mode| is_on(mode.experiment()));
        let upsert = is_on(UPSERT);
        (Experiments { policy, upsert, mode, others: self.others, automated }, self.problems)
    }
}
