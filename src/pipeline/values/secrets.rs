//! Write-only parameters, and keeping secret values out of what we print.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const HIDDEN: &str = "(sensitive value)";

#[derive(Clone, Default, PartialEq)]
pub struct Secrets(pub BTreeMap<String, String>);

impl std::fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

/// Whether a parameter's name suggests a secret. A provider is not told which values Terraform holds sensitive.
pub fn looks_secret(name: &str) -> bool {
    const WORDS: &str = "secret token pass pwd credential auth jaas connection uri dsn private apikey jdbc webhook";
    let name = name.to_lowercase().replace(['_', '-'], "");
    name.ends_with("key") || WORDS.split(' ').any(|word| name.contains(word))
}

/// Hides each of `values` in `text`, also where the service quoted or escaped it.
pub fn redact<'a>(text: &str, values: impl IntoIterator<Item = &'a str>) -> String {
    let mut redactor = Redactor::default();
    values.into_iter().for_each(|value| redactor.add_secret(value));
    redactor.apply(text)
}

/// The values to hide, in each of their spellings.
#[derive(Default)]
pub struct Redactor {
    anywhere: BTreeSet<String>,
    as_words: BTreeSet<String>,
}

impl Redactor {
    pub fn add_secret(&mut self, value: &str) {
        self.anywhere.extend(spellings(value));
    }

    /// Adds a value that may or may not be a secret. Most short ones are a pipeline's defaults, such as `0` or `,`, and
    /// hiding those inside other words would leave nothing to read.
    pub fn add_suspect(&mut self, value: &str) {
        let value = value.trim();
        let is_blank = ["0", "true", "false"].iter().any(|word| word.eq_ignore_ascii_case(value));
        match value.chars().count() {
            _ if is_blank => {}
            4.. => self.add_secret(value),
            _ if value.contains(char::is_alphanumeric) => self.as_words.extend(spellings(value)),
            _ => {}
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let is_word = |found: &Range<usize>| {
            !text[..found.start].ends_with(char::is_alphanumeric)
                && !text[found.end..].starts_with(char::is_alphanumeric)
        };
        // Every match is found in the original text, so that hiding one secret cannot break up another that overlaps it.
        let words = self.as_words.iter().flat_map(|word| matches(text, word)).filter(is_word);
        let mut hidden: Vec<_> = self.anywhere.iter().flat_map(|value| matches(text, value)).chain(words).collect();
        hidden.sort_unstable_by_key(|found| found.start);
        let (mut shown, mut done) = (String::new(), 0);
        for found in hidden {
            if found.start >= done {
                shown.extend([&text[done..found.start], HIDDEN]);
            }
            done = done.max(found.end);
        }
        shown + &text[done..]
    }
}

/// Unlike `str::match_indices`, this also finds a value where it overlaps itself.
fn matches<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let next = move |from: usize| text[from..].find(value).map(|found| from + found);
    std::iter::successors(next(0), move |start| next(text.ceil_char_boundary(start + 1)))
        .map(|start| start..start + value.len())
}

/// The items of a list as a user or an SDK writes it: `a,b`, `[a, b]`, `['a', 'b']` or `["a","b"]`.
pub fn list_items(text: &str) -> impl Iterator<Item = &str> {
    let inner = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    inner.split(',').map(|item| item.trim().trim_matches(['\'', '"'])).filter(|item| !item.is_empty())
}

/// The ways in which a message may hold `value`.
fn spellings(value: &str) -> BTreeSet<String> {
    const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let value = value.trim();
    let quoted = serde_json::Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let whole = [
        value.to_owned(),
        in_json.to_owned(),
        // The JSON of Go, of Java's Gson and of Python each escape more than they must.
        with_unicode_escapes(in_json, |letter| "<>&".contains(letter)),
        with_unicode_escapes(in_json, |letter| "<>&='".contains(letter)),
        with_unicode_escapes(in_json, |letter| !letter.is_ascii()),
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
        utf8_percent_encode(value, IN_URL).to_string(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
    ];
    // A message may quote a single line of a longer secret, or the items of one that the pipeline reads as a list.
    let parts = value.lines().map(str::trim).chain(list_items(value)).filter(|part| part.len() >= 8);
    whole.into_iter().chain(parts.map(str::to_owned)).filter(|spelling| !spelling.is_empty()).collect()
}

fn with_unicode_escapes(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match is_escaped(letter) {
            true => escaped.extend(letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => escaped.push(letter),
        }
    }
    escaped
}
