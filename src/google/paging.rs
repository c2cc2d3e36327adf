//! Follows page tokens. A list that may lack entries is an error, since callers conclude things from absence.

use std::collections::HashSet;
use std::ops::ControlFlow;

use bytes::Bytes;
use serde_json::Value;

use super::call::Call;
use super::client::read_json;
use super::error::Kind;
use super::lenient::Lenient;
use super::{Google, Result};

const MAX_PAGES: usize = 10_000;

impl Google {
    /// Gives `visit` each entry under `field`, page after page, until the list ends or `visit` breaks.
    pub(super) async fn visit_list(
        &self,
        call: &Call,
        field: &str,
        mut visit: impl FnMut(&Value) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut seen_tokens = HashSet::new();
        let mut token = None;
        while seen_tokens.len() < MAX_PAGES && seen_tokens.insert(token.clone()) {
            let page = self.send(&call.clone().optional_query("pageToken", token.as_deref()), read_page).await?;
            token = page["nextPageToken"].text();
            if page[field].items().iter().try_for_each(&mut visit).is_break() || token.is_none() {
                return Ok(());
            }
        }
        Err(Kind::Incomplete("its pages never end".to_owned()).into())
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

fn read_page(body: Bytes) -> Result<Value> {
    let page = read_json(body)?;
    // Dataflow reports gaps in the first field, and Monitoring in the other two.
    let locations = page["failedLocation"].items().iter().map(|location| &location["name"]);
    let errors = page["executionErrors"].items().iter().map(|error| &error["message"]);
    let gaps: Vec<_> = (locations.chain(page["unreachable"].items()).chain(errors))
        .map(|gap| gap.as_str().unwrap_or("an unnamed location"))
        .collect();
    if !gaps.is_empty() {
        return Err(Kind::Incomplete(format!("part of it could not be read ({})", gaps.join(", "))).into());
    }
    Ok(page)
}
