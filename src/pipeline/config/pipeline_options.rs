//! The entries of `additional_pipeline_options` that stand for experiments, labels or other arguments.
//!
//! Settings hold each entry as it was typed, because the digests in jobs' labels are made from that.

use std::borrow::Cow;

use super::experiments;
use crate::pipeline::job::fields::{self, Field, Impact};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{self, EXPERIMENTS, LABELS, MODE, PIPELINE_OPTIONS, Settings, TemplateKind};
use crate::pipeline::values::forms::{self, Form};
use crate::pipeline::values::problem::{Problem, excerpt};
use crate::pipeline::values::rejection::Rejection;

/// An option's name and value. As on a command line, dashes may come first, and a flag needs no value.
fn split(option: &str) -> (&str, Option<&str>) {
    let option = option.trim_start_matches('-');
    (settings::name_of(option), option.split_once('=').map(|(_, value)| value.trim()))
}

/// The experiments that `option` holds or is, if it is such an option.
fn experiments_in(option: &str) -> Option<Vec<&str>> {
    match (split(option), option.trim_start_matches('-')) {
        ((name, Some(list)), _) if experiments::ALIASES.contains(&name) => Some(list.split(',').collect()),
        (_, entry) => experiments::is_ours(entry).then(|| vec![entry]),
    }
}

pub fn experiments(settings: &Settings) -> Vec<&str> {
    settings.entries(PIPELINE_OPTIONS).filter_map(|(option, _)| experiments_in(option)).flatten().collect()
}

/// The settings that a runner option stands for, if `option` is one.
fn stands_for(option: &str, is_classic: bool) -> Result<Option<Vec<(String, String)>>, Rejection> {
    let (name, value) = split(option);
    if let (LABELS, Some(text)) = (name, value) {
        let labels = forms::labels(text)?.into_iter();
        return Ok(Some(labels.map(|(name, value)| (settings::key(LABELS, &name), value)).collect()));
    }
    let Some(field) = fields::aliased(name).filter(|field| !(field.flex_only && is_classic)) else { return Ok(None) };
    let is_flag = matches!(field.form, Form::Boolean | Form::Choice(_));
    let value = field.read_alias(name, value.unwrap_or(if is_flag { "true" } else { "" }))?;
    Ok(Some(value.map(|value| (field.name.to_owned(), value)).into_iter().collect()))
}

/// Moves each option to the settings that it stands for, and lists those that are invalid or contradict another.
pub fn unpack(typed: &Settings, is_same: impl Fn(&Field, &str, &str) -> bool) -> (Settings, Vec<Problem>) {
    let (mut unpacked, mut problems) = (typed.clone(), Vec::new());
    let is_classic = matches!(typed.template(), Some((TemplateKind::Classic, _)));
    for (option, _) in typed.entries(PIPELINE_OPTIONS) {
        let entries = match stands_for(option, is_classic) {
            Ok(Some(entries)) => entries,
            Ok(None) if experiments_in(option).is_some() => Vec::new(),
            Ok(None) => continue,
            Err(rejection) => {
                problems.push(rejection.at(PIPELINE_OPTIONS, option));
                continue;
            }
        };
        // An update in flight sends the arguments, so a worker limit that is given here takes a new job.
        let stays = entries.iter().any(|(key, _)| settings::impact_of(key) == Impact::InFlight);
        for (key, value) in entries {
            match unpacked.get(&key) {
                Some(other) if !fields::named(&key).map_or(other == value, |field| is_same(field, other, &value)) => {
                    problems.push(set_twice(option, &key));
                }
                None if !stays => unpacked.set(key, value),
                _ => {}
            }
        }
        if !stays {
            unpacked.set_or_clear(&settings::key(PIPELINE_OPTIONS, option), None);
        }
    }
    // The spec reports what is wrong with these, together with the other experiments.
    let (listed, _) = experiments::parse(experiments(typed), false);
    unpacked.set_or_clear(MODE, typed.mode().or(listed.mode).map(Mode::name));
    unpacked.0.extend(listed.others.iter().map(|entry| (settings::key(EXPERIMENTS, entry), String::new())));
    (unpacked, problems)
}

fn set_twice(option: &str, key: &str) -> Problem {
    Problem::error(PIPELINE_OPTIONS, format!("{} is set twice", excerpt(key)))
        .cause(format!("`{}` and `{}` mean the same option, but have different values.", excerpt(option), excerpt(key)))
        .fix("Remove one of them.")
}

impl Settings {
    /// The settings to compare and to send: each pipeline option is where its own argument would be, and those that
    /// only choose how changes roll out are gone.
    pub fn in_effect(&self) -> Cow<'_, Self> {
        match self.entries(PIPELINE_OPTIONS).next() {
            Some(_) => Cow::Owned(unpack(self, |_, _, _| true).0),
            None => Cow::Borrowed(self),
        }
    }
}
