//! Write-only parameters, and keeping secret values out of what we print.

use std::collections::{BTreeMap, BTreeSet};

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
    // Every match is found in the original text, so that hiding one secret cannot break up another that overlaps it.
    let mut hidden = Vec::new();
    for spelling in values.into_iter().flat_map(spellings) {
        let mut from = 0;
        while let Some(start) = text[from..].find(&spelling).map(|found| from + found) {
            hidden.push((start, start + spelling.len()));
            // A secret can overlap itself, too.
            from = text.ceil_char_boundary(start + 1);
        }
    }
    hidden.sort_unstable();
    let (mut shown, mut done) = (String::new(), 0);
    for (start, end) in hidden {
        if start >= done {
            shown.extend([&text[done..start], HIDDEN]);
        }
        done = done.max(end);
    }
    shown + &text[done..]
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
    // A message may quote a single line of a longer secret.
    let lines = value.lines().map(str::trim).filter(|line| line.len() >= 8).map(str::to_owned);
    whole.into_iter().chain(lines).filter(|spelling| !spelling.is_empty()).collect()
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
