//! Requests that the CLIs at hand do not send, made straight to the service.

use serde_json::json;
use terraform_provider_dataflow::plugin::Service;
use terraform_provider_dataflow::plugin::proto::provider_server::Provider;
use terraform_provider_dataflow::plugin::proto::*;
use tonic::{Code, Request};

use crate::toy::Toy;

fn service() -> Service {
    Service::new(Toy::default(), Default::default())
}

fn packed(value: serde_json::Value) -> Option<DynamicValue> {
    Some(DynamicValue { msgpack: rmp_serde::to_vec(&value).unwrap(), json: Vec::new() })
}

async fn validation_errors(config: Option<DynamicValue>) -> Vec<String> {
    let request = ValidateResourceConfigRequest { type_name: "toy_box".to_owned(), config, client_capabilities: None };
    let response = service().validate_resource_config(Request::new(request)).await.unwrap().into_inner();
    response.diagnostics.into_iter().map(|diagnostic| diagnostic.summary).collect()
}

#[tokio::test]
async fn a_cli_without_write_only_arguments_may_not_set_one() {
    let errors = validation_errors(packed(json!({ "secret": "hunter2" }))).await;
    assert_eq!(errors, ["This CLI has no write-only arguments"]);
    assert!(validation_errors(packed(json!({ "secret": null }))).await.is_empty());
}

#[tokio::test]
async fn a_malformed_value_is_a_diagnostic() {
    let (one_item_array, short_string) = (0x91, 0xa1);
    let not_utf8 = vec![0x81, short_string, b'a', short_string, 0xff];
    for msgpack in [vec![0xc1], vec![0x81], vec![0x01], not_utf8, vec![one_item_array; 100_000]] {
        assert_eq!(validation_errors(Some(DynamicValue { msgpack, json: Vec::new() })).await, ["Unreadable value"]);
    }
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(10_000), "]".repeat(10_000));
    for json in [b"{".to_vec(), deep.into_bytes()] {
        assert_eq!(validation_errors(Some(DynamicValue { msgpack: Vec::new(), json })).await, ["Unreadable value"]);
    }
}

#[tokio::test]
async fn a_generated_configuration_has_only_arguments() {
    let state = packed(json!({ "id": "box-1", "name": "red", "secret": "hunter2" }));
    let request = GenerateResourceConfigRequest { type_name: "toy_box".to_owned(), state };
    let response = service().generate_resource_config(Request::new(request)).await.unwrap().into_inner();
    assert_eq!(
        rmp_serde::from_slice::<serde_json::Value>(&response.config.unwrap().msgpack).unwrap(),
        json!({
            "id": null, "name": "red", "note": "generated", "numbers": null, "tags": null, "secret": null,
            "lid": null, "drawer": [],
        })
    );
}

#[tokio::test]
async fn an_identity_with_an_unknown_part_is_not_sent() {
    let plan = async |name: &[u8]| {
        let proposed = Some(DynamicValue { msgpack: [b"\x81\xa4name", name].concat(), json: Vec::new() });
        let request = PlanResourceChangeRequest {
            type_name: "toy_box".to_owned(),
            config: proposed.clone(),
            proposed_new_state: proposed,
            ..Default::default()
        };
        service().plan_resource_change(Request::new(request)).await.unwrap().into_inner()
    };
    assert!(plan(b"\xa3red").await.planned_identity.is_some());
    let unknown = plan(b"\xd4\0\0").await;
    assert!(unknown.planned_state.is_some() && unknown.planned_identity.is_none());
}

#[tokio::test]
async fn an_unknown_type_is_not_found() {
    let request = ReadResourceRequest { type_name: "toy_train".to_owned(), ..Default::default() };
    assert_eq!(service().read_resource(Request::new(request)).await.unwrap_err().code(), Code::NotFound);
}
