//! Templates that are stored with `Content-Encoding: gzip`.

use std::io::Write;

use axum::Json;
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use http::{StatusCode, header};
use serde_json::json;
use terraform_provider_dataflow::google::Service;

use crate::server::Seen;
use crate::stand_in::standing_in_for;
use crate::support::*;

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Cloud Storage decompresses an object and ignores `Range`, unless the object has `Cache-Control: no-transform`, as
/// all in the bucket `as-stored` do here. Then it sends the compressed bytes, or the range of them.
fn storage(request: &Seen, _: usize) -> Response {
    if !request.query.contains("alt=media") {
        return Json(json!({ "crc32c": "AAAAAA==" })).into_response();
    }
    let metadata = json!({ "name": "Orders", "streaming": true, "parameters": [{ "name": "input" }] });
    let noise = |length| {
        let mut random = fastrand::Rng::with_seed(1);
        (0..length).map(|_| random.alphanumeric()).collect::<String>()
    };
    let content = match request.path.rsplit('/').next().unwrap() {
        "flex" => json!({ "image": "orders", "metadata": metadata }).to_string(),
        "classic" => json!({ "steps": [noise(300 << 10)] }).to_string(),
        "large" => format!(r#"{{"steps": ["{}"]}}"#, noise(3 << 19)),
        "swollen" => format!(r#"{{"image": "orders"}}{}"#, " ".repeat(2 << 20)),
        _ => metadata.to_string(),
    };
    if !request.path.contains("/as-stored/") {
        return content.into_response();
    }
    let mut stored = gzip(content.as_bytes());
    let last: Option<usize> = request.header("range").strip_prefix("bytes=0-").map(|last| last.parse().unwrap());
    stored.truncate(last.map_or(usize::MAX, |last| last + 1));
    let status = if last.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    (status, [(header::CONTENT_ENCODING, "gzip")], stored).into_response()
}

#[test]
fn a_compressed_template_is_read_however_it_is_sent() {
    let (world, _server) = standing_in_for(Service::Storage, storage);
    world.write(
        r#"data "dataflow_template" "each" {
             for_each = toset([for pair in setproduct(["decompressed", "as-stored"], ["flex", "classic", "large"]) : join("/", pair)])
             path     = "gs://${each.key}"
           }
           output "names" { value = [for template in data.dataflow_template.each : template.name] }"#,
    );
    world.apply().ok().never_says("Warning");
    assert_eq!(world.output("names"), json!(vec!["Orders"; 6]));
}

#[test]
fn a_job_is_checked_against_a_compressed_classic_template_and_launched() {
    for path in ["gs://decompressed/classic", "gs://as-stored/classic"] {
        let (world, _server) = standing_in_for(Service::Storage, storage);
        world.put_template(path, &SampleTemplate::classic());
        let template = format!("template_gcs_path = \"{path}\"");
        world.job(Kind::Classic, &template).plan().failed().says("input");
        world.job(Kind::Classic, &format!("{template}\nparameters = {{ input = \"a\" }}")).apply().ok();
        world.tracked_job();
    }
}

#[test]
fn the_limit_on_a_spec_counts_its_bytes_once_decompressed() {
    let (world, _server) = standing_in_for(Service::Storage, storage);
    let path = "container_spec_gcs_path = \"gs://as-stored/swollen\"";
    world.job(Kind::Flex, path).plan().failed().says("Template is too large");
}
