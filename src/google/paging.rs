//! Follows page tokens. A list that may lack entries is an error, since callers conclude things from absence.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use bytes::Bytes;
use serde_json::Value;
use serde_json::value::RawValue;

use super::call::Call;
use super::error::Kind;
use super::lenient::Lenient;
use super::{Error, Google, Result};

const MAX_PAGES: usize = 1_000;
const MAX_ENTRIES: usize = 100_000;
const MAX_MEBIBYTES: usize = 128;

impl Google {
    /// Gives `visit` each entry under `field`, page after page, until the list ends or `visit` breaks.
    pub(super) async fn visit_list(
        &self,
        call: &Call,
        field: &str,
        mut visit: impl FnMut(&Value) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut seen_tokens = HashSet::new();
        let (mut token, mut entries, mut bytes) = (None, 0, 0);
        let read = |body| read_page(body, call.region_of_interest.as_deref());
        for _ in 0..MAX_PAGES {
            let page = self.send(&call.clone().optional_query("pageToken", token.as_deref()), read).await?;
            bytes += page.bytes;
            if bytes > MAX_MEBIBYTES << 20 {
                return Err(too_long(field, format!("is larger than the limit of {MAX_MEBIBYTES} MiB")));
            }
            for entry in page.entries(field) {
                entries += 1;
                if entries > MAX_ENTRIES {
                    return Err(too_long(field, format!("has more than the limit of {MAX_ENTRIES} entries")));
                }
                if visit(&parse(entry)?).is_break() {
                    return Ok(());
                }
            }
            token = page.field("nextPageToken")?.text();
            if token.is_none() {
                return Ok(());
            }
            if !seen_tokens.insert(token.clone()) {
                return Err(too_long(field, "repeats a page, so its pages never end".to_owned()));
            }
        }
        Err(too_long(field, format!("has more than the limit of {MAX_PAGES} pages")))
    }

    /// Every entry under `field` that `read` accepts.
    pub(super) async fn list<T>(&self, call: &Call, field: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        let collected = &mut entries;
        self.visit_list(call, field, move |entry| {
            collected.extend(read(entry));
            ControlFlow::Continue(())
        })
        .await?;
        Ok(entries)
    }
}

/// Not a passing error, since reading the list again would only meet the limit again.
fn too_long(field: &str, why: String) -> Error {
    Error::invalid(format!(
        "the service's list of {field} {why}.\nIf the project does not have that much, check any custom endpoint or proxy."
    ))
}

/// Entries stay text until their turn, because a parsed page takes ten times the memory.
struct Page {
    fields: HashMap<String, Box<RawValue>>,
    bytes: usize,
}

impl Page {
    fn field(&self, name: &str) -> Result<Value> {
        self.fields.get(name).map_or(Ok(Value::Null), |text| parse(text))
    }

    fn entries(&self, name: &str) -> Vec<&RawValue> {
        self.fields.get(name).and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
    }
}

fn parse(text: &RawValue) -> Result<Value> {
    serde_json::from_str(text.get()).map_err(|_| Error::unreadable("part of it is not valid JSON"))
}

fn read_page(body: Bytes, region_of_interest: Option<&str>) -> Result<Page> {
    let fields = serde_json::from_slice(&body).map_err(|_| Error::unreadable("it is not a JSON object"))?;
    let page = Page { fields, bytes: body.len() };
    // Dataflow reports gaps in the first field, and Monitoring in the other two.
    let (locations, unreachable, errors) =
        (page.field("failedLocation")?, page.field("unreachable")?, page.field("executionErrors")?);
    let locations = locations.items().iter().map(|location| &location["name"]);
    let locations =
        locations.filter(|name| region_of_interest.zip(name.as_str()).is_none_or(|(ours, name)| ours == name));
    let errors = errors.items().iter().map(|error| &error["message"]);
    let gaps: Vec<_> = (locations.chain(unreachable.items()).chain(errors))
        .map(|gap| gap.as_str().unwrap_or("an unnamed location"))
        .collect();
    if !gaps.is_empty() {
        return Err(Kind::Incomplete(format!("part of it could not be read ({})", gaps.join(", "))).into());
    }
    Ok(page)
}
