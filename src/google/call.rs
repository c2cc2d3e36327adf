//! Describes one REST call. All escaping of URLs happens here.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{Endpoints, Error, Result, Service};

/// Far above the largest job description or page of a list.
const MAX_ANSWER_BYTES: usize = 32 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Not `Debug`: the body can hold secret parameters.
#[derive(Clone)]
pub(super) struct Call {
    pub service: Service,
    pub method: Method,
    /// Escaped, and relative to the endpoint.
    pub path: String,
    query: String,
    body: Option<Bytes>,
    pub first_bytes: Option<usize>,
    last_bytes: Option<usize>,
    pub permissions: &'static [&'static str],
    pub is_repeatable: bool,
    /// Of a list of all regions, the only one whose part must be whole.
    pub region_of_interest: Option<String>,
    /// The answer is an object's content, and an error is plain text.
    pub is_download: bool,
    pub max_answer_bytes: usize,
}

impl Call {
    pub fn new(service: Service, method: Method, segments: &[&str]) -> Result<Self> {
        // No escaping protects these: URL parsers resolve even `%2E%2E`, and an empty id names the collection.
        if let Some(segment) = segments.iter().find(|segment| matches!(**segment, "" | "." | "..")) {
            return Err(Error::invalid(format!("{segment:?} is not a valid name or id, in {:?}", segments.join("/"))));
        }
        Ok(Self {
            service,
            method,
            path: segments.iter().map(|segment| escape(segment)).collect::<Vec<_>>().join("/"),
            query: String::new(),
            body: None,
            first_bytes: None,
            last_bytes: None,
            permissions: &[],
            is_repeatable: true,
            region_of_interest: None,
            is_download: false,
            max_answer_bytes: MAX_ANSWER_BYTES,
        })
    }

    /// Appends a custom method, as in `templates:launch`.
    pub fn verb(self, verb: &'static str) -> Self {
        Self { path: format!("{}:{verb}", self.path), ..self }
    }

    pub fn query(self, name: &'static str, value: &str) -> Self {
        let separator = if self.query.is_empty() { '?' } else { '&' };
        Self { query: format!("{}{separator}{name}={}", self.query, escape(value)), ..self }
    }

    pub fn optional_query(self, name: &'static str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    pub fn body(self, body: &Value) -> Self {
        Self { body: Some(body.to_string().into()), ..self }
    }

    pub fn needs(self, permissions: &'static [&'static str]) -> Self {
        Self { permissions, ..self }
    }

    pub fn only_for_region(self, region: &str) -> Self {
        Self { region_of_interest: Some(region.to_owned()), ..self }
    }

    /// For a call that would act twice if it arrived twice.
    pub fn once(self) -> Self {
        Self { is_repeatable: false, ..self }
    }

    pub fn download(self, max_answer_bytes: usize) -> Self {
        Self { is_download: true, max_answer_bytes, ..self.query("alt", "media") }
    }

    /// The rest is dropped if it is sent all the same, as it is for an object that Cloud Storage decompresses.
    pub fn first_bytes(self, count: usize) -> Self {
        Self { first_bytes: Some(count), ..self }
    }

    pub fn last_bytes(self, count: usize) -> Self {
        Self { last_bytes: Some(count), ..self }
    }

    pub fn request(&self, endpoints: &Endpoints, headers: HeaderMap) -> Result<http::Request<Bytes>> {
        let url = format!("{}{}{}", endpoints.get(self.service).as_str(), self.path, self.query);
        let mut builder = http::Request::builder().method(&self.method).uri(url);
        if self.body.is_some() {
            builder = builder.header(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        if let Some(count) = self.first_bytes {
            builder = builder.header(header::RANGE, format!("bytes=0-{}", count.saturating_sub(1)));
        }
        if let Some(count) = self.last_bytes {
            builder = builder.header(header::RANGE, format!("bytes=-{count}"));
        }
        let request = builder.body(self.body.clone().unwrap_or_default());
        let mut request = request.map_err(|error| Error::invalid(format!("the request cannot be written: {error}")))?;
        request.headers_mut().extend(headers);
        Ok(request)
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}
