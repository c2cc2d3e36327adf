use crate::client::*;
use crate::support::alternatives::*;
use crate::support::*;

fn names(page: &Value) -> Vec<&str> {
    page["jobs"].as_array().into_iter().flatten().map(|job| job["name"].as_str().unwrap()).collect()
}

#[test]
fn each_view_adds_to_the_one_before() {
    let client = Client::new();
    let id = client.start(Kind::Flex, "v1", json!({ "environment": { "additionalUserLabels": { "team": "a" } } }));
    let listed = &client.get("jobs").ok()["jobs"][0];
    assert!(listed.get("labels").is_none() && listed.get("environment").is_none());
    let summary = client.get(&format!("jobs/{id}")).ok();
    assert_eq!(summary["labels"]["team"], "a");
    assert!(summary["environment"].get("experiments").is_none());
    let description = client.describe(&id);
    assert_eq!(description["environment"]["experiments"].as_array().unwrap().len(), 45);
    assert!(description.get("steps").is_none());
    let size = client.get(&format!("jobs/{id}?view=JOB_VIEW_ALL")).bytes.len();
    assert!((850_000..866_000).contains(&size), "{size}");
}

#[test]
fn only_the_fuller_views_are_flaky() {
    let client = Client::with(|chosen| chosen.fuller_views = FullerViews::Flaky);
    let id = client.running("v1");
    let failures = |view| (0..30).filter(|_| client.get(&format!("jobs/{id}?view={view}")).status == 404).count();
    assert_eq!(failures("JOB_VIEW_SUMMARY"), 0);
    assert!((1..30).contains(&failures("JOB_VIEW_DESCRIPTION")));
}

#[test]
fn lists_filter_and_page_newest_first() {
    let client = Client::new();
    assert_eq!(client.get("jobs").ok(), json!({}));
    let ids = ["a", "b", "c"].map(|name| client.start(Kind::Classic, "v1", named(name, json!({}))));
    client.act(&ids[1], Act::Fail("broken".into())).unwrap();
    assert_eq!(names(&client.get("jobs?filter=ACTIVE").ok()), ["c", "a"]);
    assert_eq!(names(&client.get("jobs?filter=TERMINATED").ok()), ["b"]);
    assert_eq!(names(&client.get("jobs?name=a").ok()), ["a"]);
    assert_eq!(names(&client.get("/v1b3/projects/example-project/jobs:aggregated?name=a").ok()).len(), 3);
    let first = client.get("jobs?pageSize=2").ok();
    let second = client.get(&format!("jobs?pageSize=2&pageToken={}", first["nextPageToken"].as_str().unwrap())).ok();
    assert_eq!((names(&first), names(&second), second.get("nextPageToken")), (vec!["c", "b"], vec!["a"], None));

    client.configure(|config| config.alternatives.list_freshness = ListFreshness::Late);
    client.launch(Kind::Classic, "v1", named("d", json!({}))).ok();
    assert_eq!(client.get("jobs?name=d").ok(), json!({}));
    client.pass(30);
    assert_eq!(names(&client.get("jobs?name=d").ok()), ["d"]);
}

#[test]
fn a_queued_job_may_be_missing_from_its_regions_list_alone() {
    let client = Client::with(|chosen| chosen.queued_in_regional_list = QueuedInRegionalList::Missing);
    let id = client.launch(Kind::Flex, "v1", json!({})).job_id();
    client.pass(59);
    assert_eq!([client.get("jobs").ok(), client.get("jobs?name=orders").ok()], [json!({}), json!({})]);
    assert_eq!(client.describe(&id)["currentState"], "JOB_STATE_QUEUED");
    assert_eq!(names(&client.get("/v1b3/projects/example-project/jobs:aggregated").ok()), [NAME]);
    client.pass(1);
    assert_eq!(names(&client.get("jobs").ok()), [NAME]);
}

#[test]
fn an_invented_region_reaches_us_central1() {
    let client = Client::new();
    let id = client.running("v1");
    let get_in = |region| client.get(&format!("/v1b3/projects/{PROJECT}/locations/{region}/jobs/{id}"));
    assert_eq!(get_in("us-centarl1").ok()["location"], REGION);
    get_in("europe-west1").refused(404, "could not be found");
    client.configure(|config| config.extra_regions.push("moon-base1".into()));
    get_in("moon-base1").refused(404, "could not be found");
}

#[test]
fn an_ended_job_vanishes_after_thirty_days() {
    let client = Client::new();
    let id = client.running("v1");
    client.act(&id, Act::Fail("broken".into())).unwrap();
    client.pass(30 * 86_400 - 1);
    client.get(&format!("jobs/{id}")).ok();
    client.pass(1);
    client.get(&format!("jobs/{id}")).refused(404, "could not be found");
    assert_eq!(client.get("jobs?name=orders").ok(), json!({}));
}

#[test]
fn java_and_python_read_back_differently() {
    let options = |template_name| {
        let client = Client::new();
        let fields = json!({
            "parameters": { "shards": "3", "dryRun": "false", "code": "007" },
            "environment": { "tempLocation": "gs://b/tmp", "maxWorkers": 4 },
        });
        let id = client.start(Kind::Flex, template_name, fields);
        client.describe(&id)["environment"]["sdkPipelineOptions"]["options"].take()
    };
    let java = options("v1");
    assert_eq!([&java["shards"], &java["dryRun"], &java["code"]], [&json!(3), &json!(false), &json!("007")]);
    assert_eq!(
        [&java["maxNumWorkers"], &java["numWorkers"], &java["tempLocation"]],
        [&json!(4), &json!(0), &json!("gs://b/tmp")]
    );
    assert!(java["templateLocation"].as_str().unwrap().ends_with("/job_object"));
    let python = options("python");
    assert_eq!(python["temp_location"], "gs://b/tmp/orders.1800000000.000000");
    assert_eq!((&python["max_num_workers"], python.get("maxNumWorkers")), (&json!(4), None));
    assert!(python["experiments"].to_string().contains("enable_streaming_engine"));
}

#[test]
fn a_classic_google_template_is_respelled() {
    let client = Client::new();
    let path = "gs://dataflow-templates/latest/PubSub_to_Text";
    client.put_template(path, &SampleTemplate::classic());
    let job = client.describe(&client.start(Kind::Classic, path, json!({ "parameters": { "topic": "t" } })));
    let options = &job["environment"]["sdkPipelineOptions"]["options"];
    let regional = "gs://dataflow-templates-us-central1/latest/PubSub_to_Text";
    assert_eq!(options["templateLocation"], regional);
    assert_eq!((options.get("topic"), &options["jobName"]), (Some(&Value::Null), &json!("sample-build")));
    let display_data = job["pipelineDescription"]["displayData"].as_array().unwrap();
    assert!(display_data.iter().any(|entry| entry["key"] == "topic" && entry["strValue"] == "t"));
    assert_eq!(job["labels"]["goog-dataflow-provided-template-name"], "pubsub_to_text");
    assert_eq!(client.get(&format!("templates:get?gcsPath={regional}")).ok()["templateType"], "LEGACY");
}

#[test]
fn messages_filter_by_importance_and_time_and_page() {
    let client = Client::new();
    let id = client.running("logs-errors");
    assert!(client.errors(&id).contains("bad record") && !client.errors(&id).contains("Starting"));
    assert_eq!(client.get(&format!("jobs/{id}/messages?startTime={}", client.now())).ok(), json!({}));
    let page = client.get(&format!("jobs/{id}/messages?pageSize=3")).ok();
    let rest = client.get(&format!("jobs/{id}/messages?pageToken={}", page["nextPageToken"].as_str().unwrap())).ok();
    assert_eq!(rest["jobMessages"][0]["messageImportance"], "JOB_MESSAGE_ERROR");
}

#[test]
fn objects_have_a_checksum_and_a_new_generation_for_each_write() {
    let client = Client::new();
    let object = "/storage/v1/b/bucket/o/a%2Fb.json";
    client.put_object("gs://bucket/a/b.json", "123456789");
    let first = client.get(object).ok();
    // 0xE3069283, the published check value of CRC-32C.
    assert_eq!(first["crc32c"], "4waSgw==");
    client.put_object("gs://bucket/a/b.json", "new");
    assert_ne!(client.get(object).ok()["generation"], first["generation"]);
    assert_eq!(client.get(&format!("{object}?alt=media")).bytes, "new");
    client.delete_object("gs://bucket/a/b.json");
    client.get(object).refused(404, "No such object");
}

#[test]
fn a_fleet_of_2500_jobs_is_listed_once_each() {
    let client = Client::new();
    for number in 0..2500 {
        client.launch(Kind::Classic, "v1", named(&format!("job-{number}"), json!({}))).ok();
    }
    client.pass(300);
    let (mut listed, mut token) = (Vec::new(), Some(String::new()));
    while let Some(current) = token {
        let page = client.get(&format!("jobs?filter=ACTIVE&pageToken={current}")).ok();
        listed.extend(names(&page).into_iter().map(str::to_owned));
        token = page["nextPageToken"].as_str().map(str::to_owned);
    }
    assert_eq!(listed, (0..2500).rev().map(|number| format!("job-{number}")).collect::<Vec<_>>());
}

#[test]
fn a_gzipped_object_is_unpacked_and_sent_whole_unless_the_client_takes_gzip() {
    let client = Client::new();
    client.put_gzipped_object("gs://b/digits", "123456789");
    let download = |headers| client.get_with("/storage/v1/b/b/o/digits?alt=media", headers);
    let unpacked = download(&[("range", "bytes=0-3")]);
    assert_eq!((unpacked.status().as_u16(), &unpacked.body()[..]), (200, &b"123456789"[..]));
    let packed = download(&[("accept-encoding", "gzip")]);
    assert_eq!(packed.headers()["content-encoding"], "gzip");
    let (deflated, trailer) = packed.body()[10..].split_last_chunk::<8>().unwrap();
    assert_eq!(miniz_oxide::inflate::decompress_to_vec(deflated).unwrap(), b"123456789");
    // The published check value of CRC-32, and the length.
    assert_eq!(trailer, &[0x26, 0x39, 0xF4, 0xCB, 9, 0, 0, 0]);
    let metadata = client.get("/storage/v1/b/b/o/digits").ok();
    assert_eq!(
        (&metadata["contentEncoding"], &metadata["size"]),
        (&json!("gzip"), &json!(packed.body().len().to_string()))
    );

    client.call("PUT", "/emulator/objects/b/spec?gzip=true", json!({ "image": "example.invalid/x" })).ok();
    assert_eq!(client.get("/storage/v1/b/b/o/spec").ok()["contentEncoding"], "gzip");
    client.launch(Kind::Flex, "gs://b/spec", json!({})).ok();
}

#[tokio::test]
async fn a_download_honours_its_range() {
    let client = Client::new();
    client.put_object("gs://b/digits", "0123456789");
    let cases = [
        ("bytes=0-3", 206, "0123", Some("bytes 0-3/10")),
        ("bytes=8-99", 206, "89", Some("bytes 8-9/10")),
        ("bytes=7-", 206, "789", Some("bytes 7-9/10")),
        ("bytes=-2", 206, "89", Some("bytes 8-9/10")),
        ("bytes=5-2", 200, "0123456789", None),
        ("bytes=10-", 416, "", None),
    ];
    for (range, status, content, content_range) in cases {
        let request = http::Request::get("/storage/v1/b/b/o/digits?alt=media").header("range", range);
        let response = client.handle(request.body(Default::default()).unwrap()).await.unwrap();
        assert_eq!(response.status(), status, "{range}");
        assert_eq!(response.headers().get("content-range").map(|value| value.to_str().unwrap()), content_range);
        assert!(status == 416 || response.body() == content, "{range}");
    }
}
