//! Recognises our options among experiments as people type them. Dataflow silently ignores a misspelt one.

use super::{
    AT_LEAST_ONCE, CANCEL_AT_LIMIT, EXACTLY_ONCE, IN_PLACE_STRATEGY, OVERLAP, PARALLEL_STRATEGY, PREALLOCATE,
    STOP_LIMIT, TARGET_ID, TARGET_NAME, UPSERT,
};
use crate::pipeline::job::settings::name_of;
use crate::pipeline::values::problem::near_miss;

pub const SWITCHES: [&str; 5] = [PARALLEL_STRATEGY, IN_PLACE_STRATEGY, UPSERT, AT_LEAST_ONCE, EXACTLY_ONCE];
const VALUED: [&str; 6] = [TARGET_NAME, TARGET_ID, OVERLAP, STOP_LIMIT, CANCEL_AT_LIMIT, PREALLOCATE];
const FAMILIES: [&str; 3] = ["parallel_replace_job_", "update_strategy_", "streaming_mode_"];

fn options() -> impl Iterator<Item = &'static str> {
    SWITCHES.into_iter().chain(VALUED)
}

/// Splits a list that was pasted as one string, but only if it holds an option of ours: other values may hold commas.
pub fn pasted_entries(text: &str) -> Vec<&str> {
    let is_option = |piece| known_option(piece).is_some() || misspelt_option(piece).is_some();
    if !text.contains(',') || !text.split(',').any(is_option) {
        return vec![text];
    }
    // No experiment starts with a digit, so the comma in `1h,30m` belongs to the value.
    let ends_entry = |at: &usize| !text[at + 1..].trim_start().starts_with(|next: char| next.is_ascii_digit());
    let ends = text.match_indices(',').map(|(at, _)| at).filter(ends_entry).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end])).collect()
}

pub fn known_option(entry: &str) -> Option<&'static str> {
    options().find(|option| option.eq_ignore_ascii_case(name_of(entry)))
}

/// Whether `entry` is plainly meant as one of our options, and not as a pipeline's own option of a similar name.
pub fn is_ours(entry: &str) -> bool {
    known_option(entry).is_some() || (in_family(entry).is_some() && misspelt_option(entry).is_some())
}

/// The option that `entry` misspells, or parts from its value with something other than `=`.
pub fn misspelt_option(entry: &str) -> Option<&'static str> {
    let name = name_of(entry).trim_matches(['-', '"', '\'', '[', ']']).to_lowercase();
    let first_word = name.split([':', ' ']).next().unwrap_or_default();
    let by_name = |name: &str| resembled_option(&name.replace(['-', ' '], "_"));
    by_name(&name).or_else(|| by_name(first_word)).or_else(|| {
        // As in `streaming_mode=at_least_once` and `--experiments=create_or_update_job`.
        let value = entry.split_once('=')?.1.trim();
        known_option(&format!("{name}_{value}")).or_else(|| known_option(value))
    })
}

/// Within a family only the ending counts, so that a new sibling passes.
fn resembled_option(name: &str) -> Option<&'static str> {
    let Some((family, ending)) = in_family(name) else {
        let is_shortened = |option: &&str| {
            let is_bare_ending = in_family(option).is_some_and(|(_, ending)| ending.contains('_') && ending == name);
            is_bare_ending || option.replacen("_job", "", 1) == name
        };
        return options().find(is_shortened).or_else(|| near_miss(name, options()));
    };
    let endings = || options().filter_map(|option| option.strip_prefix(family));
    let drops_one_word = |known: &&str| {
        let words: Vec<_> = known.split('_').collect();
        words.len() > 2
            && (0..words.len()).any(|skip| [&words[..skip], &words[skip + 1..]].concat().join("_") == ending)
    };
    let likely = near_miss(ending, endings()).or_else(|| endings().find(drops_one_word))?;
    options().find(|option| option.strip_prefix(family) == Some(likely))
}

fn in_family(name: &str) -> Option<(&'static str, &str)> {
    FAMILIES.into_iter().find_map(|family| Some((family, name.strip_prefix(family)?)))
}
