//! How long tokens last, and when credentials that cannot be renewed stop working.

use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use terraform_provider_dataflow::google::{Credentials, Google, Secret};

use crate::isolated::{isolated, set_env, write};
use crate::script::get_job;
use crate::server::{Seen, Server, like_google, token};

pub fn jwt_expiring_in(minutes: i64) -> String {
    let claims = json!({ "exp": (Timestamp::now() + SignedDuration::from_mins(minutes)).as_second() });
    format!("e30.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}

pub async fn minutes_left(google: &Google) -> Option<i64> {
    let left = google.credentials_expire_at().await?.duration_since(google.now());
    Some((left.as_secs_f64() / 60.0).round() as i64)
}

/// Grants the lifetime that is asked for, as IAM does.
fn granting(request: &Seen, nth: usize) -> Response {
    let Some(lifetime) = request.body["lifetime"].as_str() else { return like_google(request, nth) };
    let expiry = Timestamp::now() + lifetime.parse::<SignedDuration>().unwrap();
    Json(json!({ "accessToken": format!("impersonated-{nth}"), "expireTime": expiry })).into_response()
}

fn federation_file(server: &Server, source: Value, lifetime: Value) -> Value {
    json!({
        "type": "external_account", "audience": "//pool", "token_url": server.url("/token"),
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": source,
        "service_account_impersonation_url": server.url("/v1/projects/-/serviceAccounts/a@p.test:generateAccessToken"),
        "service_account_impersonation": { "token_lifetime_seconds": lifetime },
    })
}

fn client(server: &Server, file: &Value) -> Google {
    server.client(Credentials::Key(Secret::new(file.to_string())))
}

#[test]
fn a_federation_files_lifetime_is_asked_for_however_the_file_is_named() {
    isolated(async |_| {
        let server = Server::start(granting).await;
        let source = json!({ "file": write("identity", "opaque") });
        for (lifetime, asked) in [(json!(14400), "14400s"), (json!("600"), "600s"), (Value::Null, "3600s")] {
            let file = federation_file(&server, source.clone(), lifetime);
            set_env("GOOGLE_APPLICATION_CREDENTIALS", write("default.json", &file));
            for google in [client(&server, &file), server.client(Credentials::ApplicationDefault)] {
                get_job(&google).await.unwrap();
                assert_eq!(server.last(":generateAccessToken").body["lifetime"], asked);
            }
        }
        let error = get_job(&client(&server, &federation_file(&server, source, json!("4h")))).await.unwrap_err();
        assert!(error.to_string().contains("`token_lifetime_seconds` must be a whole number"), "{error}");
    });
}

/// The time of a lapse is worked out from when the library renews.
#[test]
fn a_long_token_serves_until_four_minutes_before_its_end() {
    isolated(async |_| {
        let server = Server::start(granting).await;
        let google = client(&server, &federation_file(&server, json!({ "file": write("id", "opaque") }), json!(14400)));
        for (seconds, tokens) in [(0, 1), (14400 - 270, 1), (40, 2)] {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(seconds)).await;
            tokio::time::resume();
            while server.seen(":generateAccessToken").len() < tokens {
                get_job(&google).await.unwrap();
            }
            get_job(&google).await.unwrap();
            assert_eq!(server.seen(":generateAccessToken").len(), tokens);
        }
    });
}

#[test]
fn a_token_in_a_file_is_known_to_lapse_only_once_nothing_has_renewed_it() {
    isolated(async |_| {
        let server = Server::start(granting).await;
        let format = json!({ "type": "json", "subject_token_field_name": "id" });
        for in_json in [false, true] {
            let put = |jwt: String| write("identity", if in_json { json!({ "id": jwt }).to_string() } else { jwt });
            let source = json!({ "file": put(jwt_expiring_in(5)), "format": in_json.then_some(&format) });
            let google = client(&server, &federation_file(&server, source, json!(14400)));
            assert_eq!(minutes_left(&google).await, None);
            put(jwt_expiring_in(-1));
            assert_eq!(minutes_left(&google).await, Some(240));
        }
    });
}

#[test]
fn a_fixed_token_lapses_when_it_says_and_other_credentials_at_no_known_time() {
    isolated(async |server| {
        assert_eq!(minutes_left(&server.client(token(&jwt_expiring_in(25)))).await, Some(25));
        let others = [token("ya29.opaque"), token("a.b.c"), Credentials::ApplicationDefault, Credentials::Anonymous];
        for credentials in others {
            assert_eq!(minutes_left(&server.client(credentials)).await, None);
        }
    });
}
