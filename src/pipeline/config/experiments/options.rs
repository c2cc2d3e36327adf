//! The options of ours in a list of experiments, and the rules for combining them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::spelling::{SWITCHES, known_option, misspelt_option};
use super::{
    AT_LEAST_ONCE, CANCEL_AT_LIMIT, EXACTLY_ONCE, Experiments, IN_PLACE_STRATEGY, Mode, OVERLAP, PARALLEL_STRATEGY,
    PREALLOCATE, Policy, Replacement, STOP_LIMIT, StopLimit, TARGET_ID, TARGET_NAME, Target, UPSERT,
};
use crate::pipeline::job::settings::EXPERIMENTS;
use crate::pipeline::values::problem::{Problem, excerpt};
use crate::pipeline::values::{duration, forms};

const LONGEST_OVERLAP: Duration = Duration::from_secs(744 * 3600);

#[derive(Clone, Debug, PartialEq)]
enum Setting {
    Switch(bool),
    Span(Duration),
    Job(String),
    /// Already reported, but still present, so that its absence is not reported too.
    Invalid,
}

#[derive(Default)]
pub struct Options {
    known: BTreeMap<&'static str, (Setting, String)>,
    others: BTreeSet<String>,
    problems: Vec<Problem>,
}

impl Options {
    fn refuse(&mut self, summary: &str, cause: String, fix: impl Into<String>) {
        self.problems.push(Problem::error(EXPERIMENTS, summary).cause(cause).fix(fix));
    }

    pub fn add(&mut self, entry: &str) {
        let (name, value) =
            entry.split_once('=').map_or((entry, None), |(name, value)| (name.trim(), Some(value.trim())));
        let shown = excerpt(entry);
        let Some(option) = known_option(name) else {
            if let Some(likely) = misspelt_option(entry) {
                let cause = format!("`{shown}` is not an option that Dataflow knows, so it would be ignored.");
                self.refuse("Misspelt experiment", cause, format!("Did you mean `{likely}`?"));
                self.known.entry(likely).or_insert((Setting::Invalid, shown));
            } else if !entry.is_empty() {
                self.others.insert(entry.to_owned());
            }
            return;
        };
        let setting = self.read(option, &shown, value).unwrap_or(Setting::Invalid);
        match self.known.get(option) {
            Some((earlier, other)) if *earlier != Setting::Invalid => {
                if setting != *earlier && setting != Setting::Invalid {
                    let cause = format!("`{other}` and `{shown}` give one option two values.");
                    self.refuse("Experiment is set twice", cause, "Remove one of the two entries.");
                }
            }
            _ => drop(self.known.insert(option, (setting, shown))),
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

    pub fn check_combinations(&mut self) {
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

    pub fn check_omissions(&mut self) {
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

    pub fn finish(self) -> (Experiments, Vec<Problem>) {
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
