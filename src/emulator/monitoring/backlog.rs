//! The age of each subscription's oldest unacknowledged message.

use serde_json::{Value, json};

use super::filter::Filter;
use super::point;
use crate::emulator::Time;
use crate::emulator::cloud::Cloud;

pub const METRIC_TYPE: &str = "pubsub.googleapis.com/subscription/oldest_unacked_message_age";
const RESOURCE_TYPE: &str = "pubsub_subscription";

impl Cloud {
    /// Each series that passes the filter, without its points, and those points.
    pub(super) fn backlog_series(
        &self,
        project: &str,
        filter: &Filter,
        start: Time,
        end: Time,
    ) -> Vec<(Value, Vec<Value>)> {
        let prefix = format!("projects/{project}/subscriptions/");
        let series = |name: &String| {
            let id = name.strip_prefix(&prefix)?;
            let selected = |selector: &str| match selector {
                "metric.type" => Some(METRIC_TYPE),
                "resource.type" => Some(RESOURCE_TYPE),
                "resource.labels.subscription_id" => Some(id),
                "project" | "resource.labels.project_id" => Some(project),
                _ => Some(""),
            };
            filter.passes(&selected).filter(|passes| *passes)?;
            let times: Vec<Time> = self.sample_times(start, end, 0).collect();
            let ages = self.backlog_ages(name, &times).into_iter().rev();
            let points = ages.map(|(time, age)| point(time, json!({ "int64Value": age.to_string() })));
            let header = json!({
                "metric": { "type": METRIC_TYPE },
                "resource": { "type": RESOURCE_TYPE, "labels": { "project_id": project, "subscription_id": id } },
                "metricKind": "GAUGE",
                "valueType": "INT64",
            });
            Some((header, points.collect()))
        };
        self.pubsub.subscription_names().filter_map(series).collect()
    }
}
