//! Each kind of credential, from its setting to the request's header. Every secret here ends in `-secret`.

use std::time::Duration;

use axum::response::IntoResponse;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::StatusCode;
use serde_json::{Value, json};
use terraform_provider_dataflow::google::{Credentials, Google, Secret, Settings};

use crate::isolated::{isolated, set_env, write};
use crate::script::{get_job, launch, location};
use crate::server::{Server, like_google, token};

const CLOUD_PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";

fn key(text: impl ToString) -> Credentials {
    Credentials::Key(Secret::new(text.to_string()))
}

fn user_key(server: &Server) -> Value {
    json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "client-secret", "refresh_token": "refresh-secret",
        "token_uri": server.url("/token"), "quota_project_id": "from-the-key",
    })
}

/// The `Authorization` header of a call that must succeed.
async fn authorization(server: &Server, google: &Google) -> String {
    get_job(google).await.unwrap();
    server.last("/jobs/").header("authorization")
}

/// Like `isolated`, and checks that no secret or token was logged.
fn discreetly(test: impl AsyncFnOnce(&Server)) -> String {
    let printed = isolated(test);
    for secret in ["-secret", "issued-", "Bearer ey", "PRIVATE KEY"] {
        assert!(!printed.contains(secret), "{secret} is in:\n{printed}");
    }
    printed
}

#[test]
fn an_access_token_is_given_as_text_or_as_a_file() {
    let printed = discreetly(async |server| {
        let path = write("token", "token-secret\r\n");
        for setting in [" token-secret\n", &path, "~/token"] {
            assert_eq!(authorization(server, &server.client(token(setting))).await, "Bearer token-secret");
        }
        assert_eq!(authorization(server, &server.client(Credentials::Anonymous)).await, "");
        assert!(server.last("/jobs/").header("user-agent").starts_with("terraform-provider-dataflow/"));
    });
    assert!(printed.contains("GET projects/example-project/locations/us-central1/jobs/job-1: 200"), "{printed}");
}

#[test]
fn a_service_account_key_is_given_as_json_or_as_a_path_and_signs_its_own_token() {
    discreetly(async |server| {
        let file = json!({
            "type": "service_account", "project_id": "p", "private_key_id": "1", "client_email": "deployer@p.test",
            "private_key": rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem(),
        });
        for setting in [format!("\n{file:#}\n"), write("key.json", format!("\u{feff}{file}")), "~/key.json".into()] {
            let header = authorization(server, &server.client(key(setting))).await;
            let claims = BASE64_URL_SAFE_NO_PAD.decode(header.split('.').nth(1).unwrap()).unwrap();
            let claims: Value = serde_json::from_slice(&claims).unwrap();
            assert_eq!([&claims["iss"], &claims["scope"]], ["deployer@p.test", CLOUD_PLATFORM]);
        }
    });
}

#[test]
fn default_credentials_are_the_variables_file_then_gclouds_then_the_metadata_server() {
    discreetly(async |server| {
        let sign_in = async || authorization(server, &server.client(Credentials::ApplicationDefault)).await;
        assert_eq!(sign_in().await, "Bearer issued-1");
        assert_eq!(server.last("/computeMetadata/").header("metadata-flavor"), "Google");

        set_env("GOOGLE_APPLICATION_CREDENTIALS", "");
        assert_eq!(sign_in().await, "Bearer issued-2");

        let mut file = user_key(server);
        write(".config/gcloud/application_default_credentials.json", &file);
        assert_eq!(sign_in().await, "Bearer issued-1");
        assert_eq!(server.last("/token").body["refresh_token"], "refresh-secret");

        assert_eq!(server.last("/jobs/").header("x-goog-user-project"), "");

        file["refresh_token"] = "other-secret".into();
        set_env("GOOGLE_APPLICATION_CREDENTIALS", write("named.json", &file));
        assert_eq!(sign_in().await, "Bearer issued-2");
        assert_eq!(server.last("/token").body["refresh_token"], "other-secret");
    });
}

#[test]
fn a_federation_file_exchanges_its_identity_token_and_then_impersonates() {
    discreetly(async |server| {
        let mut file = json!({
            "type": "external_account", "audience": "//pool", "token_url": server.url("/token"),
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "credential_source": { "file": write("identity", "identity-secret") },
        });
        assert_eq!(authorization(server, &server.client(key(&file))).await, "Bearer issued-1");
        let exchange = server.last("/token").body;
        assert_eq!([&exchange["subject_token"], &exchange["audience"]], ["identity-secret", "//pool"]);

        file["service_account_impersonation_url"] =
            server.url("/v1/projects/-/serviceAccounts/deployer@p.test:generateAccessToken").into();
        assert_eq!(authorization(server, &server.client(key(&file))).await, "Bearer impersonated");
        assert_eq!(server.last(":generateAccessToken").header("authorization"), "Bearer issued-2");
    });
}

#[test]
fn only_the_configured_quota_project_is_sent_and_never_the_keys() {
    discreetly(async |server| {
        for (configured, sent) in [(None, ""), (Some("billed".to_owned()), "billed")] {
            let base = server.settings(key(user_key(server)));
            let settings = Settings { quota_project: configured, request_reason: Some("release 7".into()), ..base };
            get_job(&Google::new(settings).unwrap()).await.unwrap();
            assert_eq!(server.last("/jobs/").header("x-goog-user-project"), sent);
            assert_eq!(server.last("/jobs/").header("x-goog-request-reason"), "release 7");
        }
    });
}

async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[test]
fn a_token_is_reused_until_it_must_be_renewed() {
    discreetly(async |server| {
        let google = server.client(key(user_key(server)));
        for (seconds, expected) in [(0, "Bearer issued-1"), (1800, "Bearer issued-1"), (1801, "Bearer issued-2")] {
            skip(seconds).await;
            assert_eq!(authorization(server, &google).await, expected);
        }
        assert_eq!(server.seen("/token").len(), 2);
    });
}

#[test]
fn a_renewal_that_fails_once_does_not_fail_the_call() {
    discreetly(async |_| {
        let server = Server::start(|request, nth| match (request.path.as_str(), nth) {
            ("/token", 2) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            _ => like_google(request, nth),
        })
        .await;
        let google = server.client(key(user_key(&server)));
        assert_eq!(authorization(&server, &google).await, "Bearer issued-1");
        skip(3601).await;
        let hurry = async {
            while server.seen("/token").len() < 3 {
                tokio::time::sleep(Duration::from_millis(20)).await;
                // Time runs on only for the library's pause after the failure.
                if server.seen("/token").len() == 2 {
                    skip(1).await;
                }
            }
        };
        assert_eq!(tokio::join!(authorization(&server, &google), hurry).0, "Bearer issued-3");
    });
}

#[test]
fn bad_credentials_name_the_cause_and_launch_nothing() {
    discreetly(async |_| {
        let server = Server::start(|_, _| {
            (StatusCode::BAD_REQUEST, r#"{"error": "invalid_grant", "error_description": "Revoked."}"#).into_response()
        })
        .await;
        let with = |name: &str, value: Value| {
            let mut file = user_key(&server);
            file[name] = value;
            file
        };
        set_env("GOOGLE_APPLICATION_CREDENTIALS", write("default.json", with("refresh_token", json!(["a-secret"]))));
        let unsigned = json!({
            "type": "service_account", "project_id": "p", "private_key_id": "1", "client_email": "a@p.test",
            "private_key": "-----BEGIN PRIVATE KEY-----\nmangled-secret",
        });
        let cases = [
            (key(user_key(&server)), "invalid_grant: Revoked."),
            (key("mangled-secret"), "neither JSON nor the path of a readable file"),
            (key(r#"{"private_key": "cut-secret"#), "not valid JSON, at line 1"),
            (key(with("type", "odd-secret".into())), "`type` must be"),
            (key(with("universe_domain", "other.test".into())), "belongs to the universe other.test"),
            (key(json!({ "type": "authorized_user" })), "missing field"),
            (key(unsigned), "PEM"),
            (key(write("huge.json", " ".repeat(2 << 20))), "file too large"),
            (token("Bearer token-secret"), "without `Bearer`"),
            (token("./absent-secret"), "cannot be read"),
            (token("~/absent-secret"), "cannot be read"),
            (Credentials::ApplicationDefault, "gcloud auth application-default login"),
        ];
        for (credentials, words) in cases {
            let settings = server.settings(credentials);
            println!("{settings:?}");
            let error = Google::new(settings).unwrap().launch(&location(), &launch()).await.unwrap_err();
            println!("{error} {error:?}");
            assert!(error.to_string().contains(words) && !error.may_have_acted() && !error.is_transient(), "{error}");
        }
        assert!(server.seen("/v1b3/").is_empty());
    });
}

#[test]
fn a_token_that_an_error_page_echoes_is_hidden() {
    discreetly(async |_| {
        let server = Server::start(|request, _| {
            (StatusCode::FORBIDDEN, format!("Blocked: {}.", request.header("authorization"))).into_response()
        })
        .await;
        let error = get_job(&server.client(token("token-secret"))).await.unwrap_err();
        assert_eq!(error.message(), Some("Blocked: Bearer (sensitive value)."));
        println!("{error:?}");
    });
}

#[test]
fn a_secret_that_the_token_service_echoes_is_hidden() {
    discreetly(async |_| {
        let server = Server::start(|request, _| {
            (StatusCode::BAD_REQUEST, format!("Cannot use {}", request.body["refresh_token"])).into_response()
        })
        .await;
        let error = get_job(&server.client(key(user_key(&server)))).await.unwrap_err();
        assert!(error.to_string().contains("400"), "{error}");
        println!("{error} {error:?}");
    });
}
