//! The forms that argument values take: how each is read, and when two spellings mean the same.

use serde_json::{Map, Value};

use super::links::{self, Place, Resource};
use super::problem::{near_miss, or_list};
use super::region;
use super::rejection::Rejection;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Text,
    /// Text in which letter case carries no meaning.
    Lowercase,
    JobName,
    /// A Cloud Storage object.
    Object,
    /// A Cloud Storage folder.
    Folder,
    /// A Compute Engine resource, by name or by link.
    Link(Resource),
    Region,
    Zone,
    Count {
        min: u64,
        max: u64,
    },
    Fraction {
        min: f64,
        max: f64,
    },
    Boolean,
    /// Each choice is the API's spelling followed by the others that mean the same.
    Choice(&'static [&'static [&'static str]]),
}

impl Form {
    /// The value in the spelling that is sent. `None` is a way of saying "unset", such as a count of zero.
    pub fn read(self, text: &str) -> Result<Option<String>, Rejection> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(None);
        }
        Ok(Some(match self {
            Self::Text => text.to_owned(),
            Self::Link(_) => match text.trim_end_matches(|last: char| last == '/' || last.is_whitespace()) {
                "" => return Ok(None),
                link => link.to_owned(),
            },
            Self::Lowercase => text.to_lowercase(),
            Self::JobName => job_name(text)?,
            Self::Object => storage_path(text, true)?,
            Self::Folder => storage_path(text, false)?,
            Self::Region => region::region(text)?,
            Self::Zone => region::zone(text)?,
            Self::Count { .. } if text == "0" => return Ok(None),
            Self::Count { min, max } => count(text, min, max)?.to_string(),
            Self::Fraction { min, max } => match text.parse::<f64>() {
                Ok(number) if (min..=max).contains(&number) => number.to_string(),
                _ => return Err(out_of_range("a number", min, max)),
            },
            Self::Boolean => boolean(text)?.to_string(),
            Self::Choice(choices) => {
                match choices.iter().find(|names| names.iter().any(|name| same_word(name, text))) {
                    Some(names) => match names.first() {
                        Some(name) if !name.is_empty() => (*name).to_owned(),
                        _ => return Ok(None),
                    },
                    None => {
                        let names: Vec<_> = choices.iter().filter_map(|names| names.first().copied()).collect();
                        return Err(no_such_choice(text, &names));
                    }
                }
            }
        }))
    }

    /// Whether two values that [`Form::read`] gave mean the same to a job at `place`.
    pub fn same(self, left: &str, right: &str, place: Place) -> bool {
        match self {
            Self::Folder => left.trim_end_matches('/') == right.trim_end_matches('/'),
            Self::Link(resource) => links::full_path(resource, left, place) == links::full_path(resource, right, place),
            _ => left == right,
        }
    }
}

fn same_word(left: &str, right: &str) -> bool {
    left.replace('-', "_").eq_ignore_ascii_case(&right.replace('-', "_"))
}

pub fn choice(text: &str, choices: &[&'static str]) -> Result<&'static str, Rejection> {
    choices.iter().copied().find(|name| same_word(name, text.trim())).ok_or_else(|| no_such_choice(text, choices))
}

fn no_such_choice(text: &str, choices: &[&'static str]) -> Rejection {
    let choices = || choices.iter().copied().filter(|name| !name.is_empty());
    let hint = near_miss(text, choices()).map(|name| format!("Did you mean `{name}`? ")).unwrap_or_default();
    Rejection::new(
        "is not one of the choices",
        format!("{hint}Use {}.", or_list(choices().map(|name| format!("`{name}`")))),
    )
}

pub fn boolean(text: &str) -> Result<bool, Rejection> {
    let word = text.trim().to_ascii_lowercase();
    word.parse().map_err(|_| Rejection::new("is neither `true` nor `false`", "Write `true` or `false`."))
}

/// Beam's `labels` option: a JSON object, or in Python also `key=value` pairs.
pub fn labels(text: &str) -> Result<Vec<(String, String)>, Rejection> {
    let label = |name: &str, value: &str| (name.trim().to_owned(), value.trim().to_owned());
    if !text.trim_start().starts_with('{') {
        let pairs = text.split(',').filter(|pair| !pair.trim().is_empty());
        return Ok(pairs
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .map(|(name, value)| label(name, value))
            .collect());
    }
    let object: Map<String, Value> = serde_json::from_str(text)
        .map_err(|_| Rejection::new("is not a JSON object", "Put the labels in the argument `labels`."))?;
    let present = object.iter().filter(|(_, value)| !value.is_null());
    Ok(present.map(|(name, value)| label(name, value.as_str().unwrap_or(&value.to_string()))).collect())
}

pub fn count(text: &str, min: u64, max: u64) -> Result<u64, Rejection> {
    let number = text.trim().parse().ok().filter(|number| (min..=max).contains(number));
    number.ok_or_else(|| out_of_range("a whole number", min, max))
}

fn out_of_range<T: std::fmt::Display>(kind: &str, min: T, max: T) -> Rejection {
    Rejection::new(format!("is not {kind} from {min} to {max}"), format!("Choose {kind} in that range."))
}

pub const LONGEST_JOB_NAME: usize = 1024;

/// Underscores pass, because a classic template's launch accepts them.
pub fn job_name(text: &str) -> Result<String, Rejection> {
    let is_valid = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && !name.ends_with(['-', '_'])
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte))
    };
    if text.len() > LONGEST_JOB_NAME {
        return Err(Rejection::new(format!("is longer than {LONGEST_JOB_NAME} characters"), "Shorten the name."));
    }
    if is_valid(text) {
        return Ok(text.to_owned());
    }
    let mended = text.to_lowercase().replace(['_', ' ', '.'], "-");
    let mended = mended.trim_matches('-');
    let hint = if is_valid(mended) { format!(" `{mended}` would do.") } else { String::new() };
    let rule = "Use lowercase letters, digits and hyphens; start with a letter and end with a letter or digit.";
    Err(Rejection::new("is not a valid job name", format!("{rule}{hint}")))
}

pub fn project(text: &str) -> Result<String, Rejection> {
    let id = text.trim().trim_start_matches("projects/").to_lowercase();
    let is_valid = id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.:".contains(&byte));
    is_valid
        .then_some(id)
        .ok_or_else(|| Rejection::new("is not a project id", "Use the project's id, such as `my-project`."))
}

fn storage_path(text: &str, needs_object: bool) -> Result<String, Rejection> {
    let example = if needs_object { "gs://BUCKET/PATH/TO/TEMPLATE" } else { "gs://BUCKET/FOLDER" };
    let refuse = |why| Rejection::new(why, format!("Write it as `{example}`."));
    let path = match text.split_once("://") {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("gs") => path,
        _ => return Err(refuse("does not start with `gs://`")),
    };
    let (bucket, object) = path.split_once('/').unwrap_or((path, ""));
    let is_bucket_byte = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
    if !bucket.starts_with(|first: char| first.is_ascii_alphanumeric()) || !bucket.bytes().all(is_bucket_byte) {
        return Err(refuse("has no valid bucket name"));
    }
    if object.contains(char::is_control) {
        return Err(refuse("holds a control character"));
    }
    if needs_object && (object.is_empty() || object.ends_with('/')) {
        return Err(refuse("names a folder, not a file"));
    }
    Ok(format!("gs://{path}"))
}
