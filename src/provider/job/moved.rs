//! Takes over the state of hashicorp/google's job resources, for a `moved` block.

use std::collections::BTreeSet;

use super::{JobResource, Stored, attributes};
use crate::google::Location;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::LABELS;
use crate::pipeline::state::readback;
use crate::pipeline::state::record::Trust;
use crate::pipeline::values::problem::Problem;
use crate::plugin::Private;
use crate::plugin::value::{Dynamic, Known, Object, Value};
use crate::provider::values::{self, known, text};

const CLASSIC_SOURCE: &str = "google_dataflow_job";
const FLEX_SOURCE: &str = "google_dataflow_flex_template_job";
/// What hashicorp/google's Flex resource fills in from the job when the configuration is silent.
const FLEX_READ_BACK: &str = "num_workers max_workers service_account_email temp_location staging_location \
    sdk_container_image network subnetwork machine_type kms_key_name autoscaling_algorithm launcher_machine_type";

impl JobResource {
    /// The region may still be missing: hashicorp/google does not store an inherited one, and a refresh finds it.
    pub(super) fn moved(&self, source_type: &str, source: Object) -> Result<(Object, Private), Problem> {
        let refuse = |cause: String| Err(Problem::error("", "This resource cannot be moved").cause(cause));
        if ![CLASSIC_SOURCE, FLEX_SOURCE].contains(&source_type) {
            return refuse(format!(
                "A job can move from `{CLASSIC_SOURCE}` or `{FLEX_SOURCE}`, not from `{source_type}`."
            ));
        }
        if text(&source, "type") == Some("JOB_TYPE_BATCH") {
            return refuse("It is a batch job, and `dataflow_streaming_job` manages only streaming ones.".to_owned());
        }
        let (Some(project), Some(_)) = (text(&source, "project").map(str::to_owned), text(&source, "id")) else {
            return refuse("Its state has no project or no job id.".to_owned());
        };
        let mut state: Object = source.into_iter().filter(|(_, value)| !is_blank(value)).collect();
        state.entry("timeouts".to_owned()).and_modify(|block| *block = known(vec![block.clone()]));
        let mut arguments = state.clone();
        // These have the old provider's default labels too.
        if let Some(Value::Value(Known::Map(mut labels))) =
            arguments.remove("terraform_labels").or(arguments.remove(LABELS))
        {
            let is_configured =
                |key: &str| matches!(state.get(LABELS), Some(Value::Value(Known::Map(own))) if own.contains_key(key));
            labels.retain(|key, _| readback::is_user_label(key) || is_configured(key));
            arguments.insert(LABELS.to_owned(), known(labels));
        }
        let (spec, _) = Spec::read(&values::arguments(&arguments));
        let is_respelt =
            text(&state, fields::CLASSIC_TEMPLATE).is_some_and(|path| path.starts_with("gs://dataflow-templates-"));
        let read_back: BTreeSet<String> = match source_type {
            FLEX_SOURCE => FLEX_READ_BACK.split_whitespace().map(str::to_owned).collect(),
            // The old provider sends its own zone for a classic job that names none, and does not store it.
            _ => [(fields::CLASSIC_TEMPLATE, is_respelt), (fields::ZONE, !state.contains_key(fields::ZONE))]
                .into_iter()
                .filter(|(_, is_unsure)| *is_unsure)
                .map(|(name, _)| name.to_owned())
                .collect(),
        };
        if source_type == FLEX_SOURCE {
            state.retain(|name, _| !read_back.contains(name));
        }
        let location = Location { project, region: spec.region.unwrap_or_default() };
        let mut record = attributes::record(&state, location, spec.settings);
        record.trust = if read_back.is_empty() { Trust::Exact } else { Trust::Except(read_back) };
        let mut stored = Stored::new(record);
        Ok((stored.state(self.with_defaults(state)), stored.private()))
    }
}

/// hashicorp/google writes each of these for an argument that was left out.
fn is_blank(value: &Dynamic) -> bool {
    match value {
        Value::Null | Value::Value(Known::Int(0)) => true,
        Value::Value(Known::Text(text)) => text.is_empty(),
        Value::Value(Known::List(items)) => items.is_empty(),
        Value::Value(Known::Map(entries)) => entries.values().all(Value::is_null),
        _ => false,
    }
}
