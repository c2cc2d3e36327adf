//! Requests, answers and errors in the form that Google's REST APIs give them.

use std::ops::Range;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Time;

pub(super) type Object = Map<String, Value>;
pub(super) type Answer<T = Value> = Result<T, ApiError>;

pub(super) struct Request {
    pub method: String,
    pub path: String,
    pub body: Bytes,
    headers: HeaderMap,
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

impl From<http::Request<Bytes>> for Request {
    fn from(request: http::Request<Bytes>) -> Self {
        let (head, body) = request.into_parts();
        let raw_query = head.uri.query().unwrap_or_default();
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        Self {
            method: head.method.to_string(),
            path: head.uri.path().to_owned(),
            segments: head.uri.path().split('/').skip(1).map(decode).collect(),
            query: url::form_urlencoded::parse(raw_query.as_bytes()).into_owned().collect(),
            headers: head.headers,
            body,
        }
    }
}

impl Request {
    pub fn segments(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A query parameter. As in protobuf, an empty one is unset.
    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    pub fn decoded_query(&self) -> String {
        self.query.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("&")
    }

    pub fn query_time(&self, name: &str) -> Answer<Option<Time>> {
        self.parsed_query(name, "google.protobuf.Timestamp", Time::parse)
    }

    pub fn query_enum(&self, name: &str, type_name: &str, values: &[&'static str]) -> Answer<Option<&'static str>> {
        self.parsed_query(name, type_name, |text| values.iter().copied().find(|value| *value == text))
    }

    pub fn page_size(&self, default: usize, limit: usize) -> Answer<usize> {
        let size = self.parsed_query("pageSize", "google.protobuf.Int32Value", |text| text.parse::<usize>().ok())?;
        Ok(size.filter(|size| *size > 0).unwrap_or(default).min(limit))
    }

    /// The position that an earlier page's token stands for.
    pub fn page_position(&self) -> Answer<Option<usize>> {
        let position = |token: &str| token.strip_prefix("page-")?.parse().ok();
        self.query("pageToken")
            .map(|token| position(token).ok_or_else(|| ApiError::invalid("Invalid page token.")))
            .transpose()
    }

    fn parsed_query<T>(&self, name: &str, type_name: &str, parse: impl Fn(&str) -> Option<T>) -> Answer<Option<T>> {
        self.query(name).map(|text| parse(text).ok_or_else(|| ApiError::bad_value(name, type_name, text))).transpose()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Answer<T> {
        let body: &[u8] = if self.body.is_empty() { b"{}" } else { &self.body };
        serde_json::from_slice(body).map_err(ApiError::bad_json)
    }

    /// The body as a protobuf message.
    pub fn message<T: DeserializeOwned>(&self) -> Answer<T> {
        serde_json::from_value(canonical(self.json()?)).map_err(ApiError::bad_json)
    }

    pub fn no_route(&self) -> ApiError {
        ApiError::not_found(format!("The emulator does not serve {} {}.", self.method, self.path))
    }
}

pub(super) fn page_token(position: usize) -> String {
    format!("page-{position}")
}

/// Protobuf's JSON allows `snake_case` field names, and `null` for an unset field. This removes both.
pub(super) fn canonical(value: Value) -> Value {
    const MAPS: [&str; 7] = [
        "parameters",
        "labels",
        "additionalUserLabels",
        "launchOptions",
        "customMetadata",
        "transformNameMapping",
        "transformNameMappings",
    ];
    match value {
        Value::Array(items) => items.into_iter().map(canonical).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| {
                let key = camel_case(&key);
                let holds_user_keys = value.is_object() && MAPS.contains(&key.as_str());
                (key, if holds_user_keys { value } else { canonical(value) })
            })
            .collect(),
        scalar => scalar,
    }
}

pub(super) fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}

/// Leaves out an object's null and empty-list fields, as Google's answers do.
pub(super) fn sparse(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty()));
    }
    value
}

/// A JSON merge patch.
pub(super) fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(fields), Value::Object(changes)) => {
            for (key, change) in changes {
                if change.is_null() {
                    fields.remove(key);
                } else {
                    merge(fields.entry(key).or_insert(Value::Null), change);
                }
            }
        }
        (target, _) => *target = patch.clone(),
    }
}

pub(super) struct Reply {
    pub status: u16,
    content_type: &'static str,
    body: Bytes,
    headers: Vec<(&'static str, String)>,
}

impl Reply {
    fn new(content_type: &'static str, body: Bytes) -> Self {
        Self { status: 200, content_type, body, headers: Vec::new() }
    }

    pub fn text(text: String) -> Self {
        Self::new("text/plain; charset=UTF-8", text.into())
    }

    pub fn media(body: Bytes, generation: u64) -> Self {
        Self::new("application/octet-stream", body).with_header("x-goog-generation", generation)
    }

    pub fn with_header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// `range` must be within the body, and not empty.
    pub fn part(self, range: Range<usize>) -> Self {
        let content_range = format!("bytes {}-{}/{}", range.start, range.end - 1, self.body.len());
        Self { status: 206, body: self.body.slice(range), ..self }.with_header("content-range", content_range)
    }

    /// Applies a merge patch to a JSON body.
    pub fn patched(self, patch: &Value) -> Self {
        let Ok(mut body) = serde_json::from_slice(&self.body) else { return self };
        merge(&mut body, patch);
        Self { body: body.to_string().into(), ..self }
    }

    pub fn into_response(self, now: Time) -> http::Response<Bytes> {
        let mut response = http::Response::new(self.body);
        *response.status_mut() = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(self.content_type));
        headers.extend(httpdate::fmt_http_date(now.into()).parse().map(|date: HeaderValue| (header::DATE, date)));
        for (name, value) in self.headers {
            headers.extend(value.parse().map(|value: HeaderValue| (header::HeaderName::from_static(name), value)));
        }
        response
    }
}

impl From<Value> for Reply {
    fn from(body: Value) -> Self {
        Self::new("application/json; charset=UTF-8", serde_json::to_vec(&body).unwrap_or_default().into())
    }
}

/// A refusal. `(HEX)` in its message stands for one of the trace ids that Dataflow puts there.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{code} {status}: {message}")]
pub struct ApiError {
    pub code: u16,
    pub status: &'static str,
    pub message: String,
    pub details: Vec<Value>,
}

impl ApiError {
    pub(super) fn new(code: u16, message: impl Into<String>) -> Self {
        let status = match code {
            400 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            409 => "ALREADY_EXISTS",
            416 => "OUT_OF_RANGE",
            429 => "RESOURCE_EXHAUSTED",
            500 => "INTERNAL",
            502 | 503 => "UNAVAILABLE",
            504 => "DEADLINE_EXCEEDED",
            _ => "UNKNOWN",
        };
        Self { code, status, message: message.into(), details: Vec::new() }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub(super) fn precondition(message: impl Into<String>) -> Self {
        Self { status: "FAILED_PRECONDITION", ..Self::new(400, message) }
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(404, message)
    }

    pub(super) fn bad_json(cause: impl std::fmt::Display) -> Self {
        Self::invalid(format!("Invalid JSON payload received. {cause}"))
    }

    pub(super) fn bad_value(field: &str, type_name: &str, value: &str) -> Self {
        let message = format!("Invalid value at '{field}' (type.googleapis.com/{type_name}), \"{value}\"");
        Self::invalid(&message).with_detail(json!({
            "@type": "type.googleapis.com/google.rpc.BadRequest",
            "fieldViolations": [{ "field": field, "description": message }],
        }))
    }

    pub(super) fn with_detail(mut self, detail: Value) -> Self {
        self.details.push(detail);
        self
    }

    pub(super) fn into_reply(self, random: &mut fastrand::Rng) -> Reply {
        let mut message = self.message;
        // No message of the service has more, and a client's own text may follow them.
        for _ in 0..2 {
            message = message.replacen("(HEX)", &format!("({:x})", random.u64(1 << 56..)), 1);
        }
        let error = json!({ "code": self.code, "message": message, "status": self.status, "details": self.details });
        Reply { status: self.code, ..json!({ "error": sparse(error) }).into() }
    }
}
