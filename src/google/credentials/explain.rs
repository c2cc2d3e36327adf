//! Puts the errors of `google-cloud-auth` into words that name the cause and repeat no secret.

use google_cloud_auth::errors::CredentialsError;
use serde_json::Value;

use crate::google::error::causes;

pub fn build_error(error: google_cloud_auth::build_errors::Error) -> String {
    let text = error.to_string();
    // These are the parser's messages that quote a value.
    if error.is_parsing() && ["invalid type", "invalid value", "unknown variant"].iter().any(|it| text.contains(it)) {
        return "the credentials file has a field of the wrong type".to_owned();
    }
    text
}

/// The library wraps the real cause in several layers, which only say whether to retry.
pub fn fetch_error(error: &CredentialsError) -> String {
    let mut layers = causes(error);
    let root = layers.pop().unwrap_or_default();
    let root = if root.starts_with("invalid type") { "a token has an unexpected form".to_owned() } else { root };
    let body = layers.iter().rev().find_map(|layer| layer.split_once("body=<")?.1.rsplit_once('>'));
    match body.and_then(|(body, _)| stated_reason(body)) {
        Some(reason) => format!("{root}: {reason}"),
        None => match layers.iter().rfind(|layer| layer.starts_with("error sending request")) {
            Some(request) => format!("{request}: {root}"),
            None => root,
        },
    }
}

/// The reason in an error of OAuth's or Google's format. Any other page may echo the request, and its secrets.
fn stated_reason(body: &str) -> Option<String> {
    let body: Value = serde_json::from_str(body).ok()?;
    let parts = [&body["error"], &body["error_description"], &body["error"]["message"]];
    let parts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
    (!parts.is_empty()).then(|| parts.join(": "))
}
