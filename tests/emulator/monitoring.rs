use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

fn filter(metric: &str, rest: &str) -> String {
    format!("metric.type = \"dataflow.googleapis.com/job/{metric}\" {rest}")
}

/// Each series' values, newest first.
fn values(client: &Client, metric: &str) -> Vec<Vec<u64>> {
    let answer = client.series(&filter(metric, "")).ok();
    let value = |point: &Value| point["value"]["int64Value"].as_str().unwrap().parse().unwrap();
    let series = answer["timeSeries"].as_array().into_iter().flatten();
    series.map(|series| series["points"].as_array().unwrap().iter().map(value).collect()).collect()
}

fn without_gaps() -> Client {
    let client = Client::new();
    client.configure(|config| config.missing_samples = 0.0);
    client
}

#[test]
fn samples_come_each_minute_and_late() {
    let client = without_gaps();
    client.launch(Kind::Flex, "lagging", json!({})).ok();
    client.pass(299);
    assert!(values(&client, "data_watermark_age").is_empty());
    client.pass(61);
    assert_eq!(values(&client, "data_watermark_age"), [[3705, 3645]]);
}

#[test]
fn samples_may_come_seven_minutes_late() {
    let client = without_gaps();
    client.configure(|config| config.alternatives.metric_lateness = MetricLateness::Longest);
    client.launch(Kind::Flex, "v1", json!({})).ok();
    client.pass(180 + 419);
    assert!(values(&client, "data_watermark_age").is_empty());
    client.pass(1);
    assert_eq!(values(&client, "data_watermark_age"), [[5]]);
}

#[test]
fn the_age_may_be_zero_before_there_is_a_watermark() {
    for (template_name, usual, with_zeros) in [("v1", vec![vec![5]], [5, 0]), ("no-workers", vec![], [0, 0])] {
        let client = without_gaps();
        client.running(template_name);
        assert_eq!(values(&client, "data_watermark_age"), usual);
        client.configure(|config| config.alternatives.age_before_watermark = AgeBeforeWatermark::Zero);
        assert_eq!(values(&client, "data_watermark_age"), [with_zeros]);
    }
}

#[test]
fn a_watermark_can_freeze_or_move_in_steps() {
    let client = without_gaps();
    client.put_template(FLEX, &SampleTemplate::flex().traits(json!({ "watermarkPeriodSeconds": 120 })));
    for template_name in ["frozen-watermark", "v1"] {
        client.launch(Kind::Flex, template_name, named(template_name, json!({}))).ok();
    }
    client.pass(480);
    assert_eq!(values(&client, "data_watermark_age"), [[170, 110, 50, 5], [110, 50, 110, 50]]);
}

#[test]
fn the_same_samples_stay_missing() {
    let client = Client::new();
    client.running("lagging");
    client.pass(299 * 60);
    let first = values(&client, "data_watermark_age");
    assert!((240..295).contains(&first[0].len()), "{}", first[0].len());
    assert_eq!(first, values(&client, "data_watermark_age"));
}

#[test]
fn backlog_is_split_over_stages_and_limits_follow_a_rescale() {
    let client = without_gaps();
    let id = client.running("v1");
    client.act(&id, Act::Traits(json!({ "backlogBytes": 1000 }))).unwrap();
    assert_eq!(values(&client, "backlog_bytes"), [[750], [250]]);
    client.in_flight(&id, "max_num_workers", json!({ "maxNumWorkers": 7 })).ok();
    client.pass(180);
    assert_eq!(values(&client, "max_worker_instances_limit"), [[7, 100, 100, 100]]);
    client.act(&id, Act::Traits(json!({ "noMetrics": true }))).unwrap();
    assert!(values(&client, "backlog_bytes").is_empty());
}

#[test]
fn filters_select_series() {
    let client = without_gaps();
    let [blue, green] = ["blue", "green"].map(|name| client.start(Kind::Flex, "v1", named(name, json!({}))));
    let count = |rest: &str| {
        client.series(&filter("data_watermark_age", rest)).ok()["timeSeries"].as_array().map_or(0, Vec::len)
    };
    assert_eq!(count(&format!("AND metric.labels.job_id = \"{blue}\"")), 1);
    assert_eq!(
        count(&format!("metric.label.\"job_id\"=one_of(\"{blue}\", \"{green}\") resource.type=\"dataflow_job\"")),
        2
    );
    assert_eq!(
        count(&format!("AND (metric.labels.job_id = \"{blue}\" OR resource.labels.job_name = starts_with(\"gr\"))")),
        2
    );
    assert_eq!(count("AND NOT resource.labels.job_name : \"lu\""), 1);
    assert_eq!(count("AND resource.labels.region != \"us-central1\""), 0);
    for bad in ["AND", "AND job_id = \"x\"", "AND metric.labels.job_id = \"x", ")", &"(".repeat(5000)] {
        client.series(&filter("data_watermark_age", bad)).refused(400, "invalid value");
    }
    client.series("resource.type = \"dataflow_job\"").refused(400, "more than one metric");
    client.series(&filter("nonsense", "")).refused(404, "Cannot find metric");
}
