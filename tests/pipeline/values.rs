//! Durations, regions, links and paths.

use std::time::Duration;

use proptest::prelude::*;
use terraform_provider_dataflow::pipeline::job::fields::FIELDS;
use terraform_provider_dataflow::pipeline::values::forms::Form;
use terraform_provider_dataflow::pipeline::values::links::{Place, Resource};
use terraform_provider_dataflow::pipeline::values::{duration, region};

use crate::fixtures::seeded;

#[test]
fn durations_are_read_to_the_second() {
    let cases = [
        ("90s", 90),
        ("1.5h", 5400),
        ("1h30m", 5400),
        (" 1h 30m ", 5400),
        ("2d", 172_800),
        ("30M", 1800),
        ("30 minutes", 1800),
        ("1.1h", 3960),
        ("0.333h", 1199),
        (".5m", 30),
        ("1500ms", 2),
        ("0s", 0),
    ];
    for (text, seconds) in cases {
        assert_eq!(duration::parse(text), Ok(Duration::from_secs(seconds)), "{text}");
    }
}

#[test]
fn a_bad_duration_says_why() {
    let malformed = "is not a number followed by a unit";
    let cases = [
        (" ", "is empty"),
        ("-5m", "is negative"),
        ("30", "has no unit"),
        ("1h30", "has no unit"),
        ("h", malformed),
        ("1,5h", malformed),
        ("1h-5m", malformed),
        ("1.2.3h", malformed),
        ("PT30M", malformed),
        ("1e3s", malformed),
        ("99999999999999999999999h", "is longer than a year"),
    ];
    for (text, why) in cases {
        assert_eq!(duration::parse(text), Err(why), "{text}");
    }
}

#[test]
fn todays_regions_and_plausible_new_ones_pass() {
    let regions = "africa-south1 asia-east2 asia-northeast3 asia-south1 asia-southeast2 australia-southeast1 \
        europe-central2 europe-north1 europe-southwest1 europe-west12 me-central2 me-west1 northamerica-northeast2 \
        northamerica-south1 southamerica-west1 us-central1 us-east5 us-south1 us-west4 \
        u-germany-northeast1 antarctica-south1 us-north9 uk-west1";
    for name in regions.split_whitespace() {
        assert_eq!(region::region(&format!(" {} ", name.to_uppercase())).as_deref(), Ok(name));
        assert_eq!(region::zone(&format!("{name}-b")), Ok(format!("{name}-b")));
    }
}

#[test]
fn a_region_exists_if_this_release_or_the_provider_lists_it() {
    let extra = ["us-north9".to_owned()];
    for (name, exists) in [("europe-west12", true), ("us-north9", true), ("europe-west11", false), ("us-west", false)] {
        assert_eq!(region::check_exists("region", name, &extra).is_ok(), exists, "{name}");
    }
}

#[test]
#[ignore = "needs DATAFLOW_REFERENCE_DIR"]
fn every_region_with_an_endpoint_in_googles_discovery_document_exists() {
    let folder = std::path::PathBuf::from(std::env::var_os("DATAFLOW_REFERENCE_DIR").unwrap());
    let document = std::fs::read(folder.join("discovery/dataflow.v1b3.json")).unwrap();
    let document: serde_json::Value = serde_json::from_slice(&document).unwrap();
    let endpoints = document["endpoints"].as_array().unwrap();
    assert!(!endpoints.is_empty());
    for endpoint in endpoints {
        assert_eq!(region::check_exists("region", endpoint["location"].as_str().unwrap(), &[]), Ok(()));
    }
}

#[test]
fn a_misspelt_region_is_refused_with_the_likely_one() {
    let cases = [
        ("us-centrall1", "us-central1"),
        ("us-cental1", "us-central1"),
        ("su-central1", "us-central1"),
        ("us-central01", "us-central1"),
        ("europ-west4", "europe-west4"),
        ("eruope-west4", "europe-west4"),
        ("europe-wets4", "europe-west4"),
        ("eu-west1", "europe-west1"),
        ("usa-east1", "us-east1"),
        ("asia-northest1", "asia-northeast1"),
        ("us-central1-f", "us-central1"),
        ("us-central-1", "us-central1"),
        ("us_central1", "us-central1"),
        ("north-america-northeast1", "northamerica-northeast1"),
    ];
    for (typed, meant) in cases {
        let fix = region::region(typed).expect_err(typed).fix;
        assert!(fix.contains(&format!("`{meant}`")) && !fix.contains("such as"), "{typed}: {fix}");
    }
    for typed in ["us", "us-central", "global", "us-central0", "us-central1/../x", "é-west1"] {
        assert_eq!(region::region(typed).expect_err(typed).why, "is not a region");
    }
    assert_eq!(region::zone("us-cental1-f").unwrap_err().fix, "Did you mean `us-central1-f`?");
    assert_eq!(region::zone("us-central1").unwrap_err().why, "is not a zone");
}

#[test]
fn a_short_link_names_only_what_is_in_the_jobs_own_project_and_region() {
    let place = Place { project: "own", region: "us-east1" };
    let subnetwork = |project, region| {
        format!("https://www.googleapis.com/compute/v1/projects/{project}/regions/{region}/subnetworks/main")
    };
    let (own, host) = (subnetwork("own", "us-east1"), subnetwork("host", "us-east1"));
    let cases = [
        (Resource::Subnetwork, "main", own.as_str(), true),
        (Resource::Subnetwork, "main", "regions/us-east1/subnetworks/main", true),
        (Resource::Subnetwork, "regions/us-east1/subnetworks/main", &own, true),
        (Resource::Subnetwork, "projects/host/regions/us-east1/subnetworks/main", &host, true),
        (Resource::Subnetwork, &host.replace("www", "compute").replace("v1", "beta"), &host, true),
        (Resource::Subnetwork, "main", &host, false),
        (Resource::Subnetwork, "regions/us-east1/subnetworks/main", &host, false),
        (Resource::Subnetwork, "main", &subnetwork("own", "us-west1"), false),
        (Resource::Subnetwork, "ain", &own, false),
        (Resource::Network, "main", "projects/own/global/networks/main", true),
        (Resource::Network, "main", "global/networks/main", true),
        (Resource::Network, "main", "projects/host/global/networks/main", false),
    ];
    for (resource, left, right, is_same) in cases {
        let form = Form::Link(resource);
        assert_eq!([form.same(left, right, place), form.same(right, left, place)], [is_same; 2], "{left} and {right}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_shown_duration_reads_back(seconds in 0..366 * 24 * 3600_u64) {
        let span = Duration::from_secs(seconds);
        prop_assert_eq!(duration::parse(&duration::show(span)), Ok(span));
    }

    #[test]
    fn any_text_is_refused_or_read_to_a_spelling_that_reads_as_itself(
        text in "(gs://b|us-|europe-west|0\\.|)[a-c0-9/. -]{0,6}\\PC{0,2}",
    ) {
        prop_assert!(duration::parse(&text).is_err() || text.contains(char::is_numeric));
        for field in FIELDS {
            if let Ok(Some(value)) = field.form.read(&text) {
                prop_assert_eq!(field.form.read(&value), Ok(Some(value)), "{}", field.name);
            }
        }
    }
}
