//! Write-only parameters, and keeping secret values out of what we print.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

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
    let name = name.to_lowercase();
    let words = ["secret", "token", "pass", "pwd", "credential", "auth", "jaas", "connection", "uri", "dsn", "private"];
    name.ends_with("key") || words.iter().any(|word| name.contains(word))
}

/// Hides each of `values` in `text`, also where the service quoted or escaped it.
pub fn redact<'a>(text: &str, values: impl IntoIterator<Item = &'a str>) -> String {
    let mut spellings: Vec<String> = values
        .into_iter()
        .flat_map(|value| {
            let quoted = serde_json::Value::from(value).to_string();
            let escaped =
                quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default().to_owned();
            let in_url = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
            let in_form = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
            // A message may quote a single line of a longer secret.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 8).map(str::to_owned);
            [value.trim().to_owned(), escaped, in_url, in_form].into_iter().chain(lines)
        })
        .filter(|spelling| !spelling.trim().is_empty())
        .collect();
    spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    // A NUL holds each place, so that a short secret cannot match inside the placeholder.
    spellings.iter().fold(text.replace('\0', ""), |text, spelling| text.replace(spelling, "\0")).replace('\0', HIDDEN)
}
