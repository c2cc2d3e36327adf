//! Google's REST APIs as plain JSON. The survey must see what the service says, not what the provider makes of it.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use google_cloud_auth::credentials::{Builder, CacheableResource, Credentials};
use http::{Extensions, Method};
use terraform_provider_dataflow::google::{Endpoints, HttpTransport, Service, Transport};
use url::Url;

use crate::Outcome;
use crate::support::Value;
use crate::target::Target;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ANSWER_BYTES: usize = 64 << 20;

pub struct Api {
    pub target: Target,
    transport: Arc<dyn Transport>,
    endpoints: Endpoints,
    credentials: Option<Credentials>,
    /// How much faster than ours the service's clock runs, which is 1 unless it is an emulator.
    time_scale: f64,
}

#[derive(Debug)]
pub struct Failure {
    /// `None` if there was no answer.
    pub status: Option<u16>,
    text: String,
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.text
    }
}

impl Api {
    pub fn through(transport: Arc<dyn Transport>, target: Target) -> Self {
        Self { target, transport, endpoints: Endpoints::default(), credentials: None, time_scale: 1.0 }
    }

    pub async fn connect(target: Target) -> Outcome<Self> {
        let mut api = Self::through(Arc::new(HttpTransport::default()), target);
        match &api.target.emulator_host {
            Some(host) => {
                api.endpoints =
                    Endpoints::emulator(host).map_err(|error| format!("DATAFLOW_EMULATOR_HOST {error}."))?;
                let clock = api.url(Service::Dataflow, "", &[]).join("/emulator/clock").unwrap();
                api.time_scale = api.get(clock).await?["timeScale"].as_f64().unwrap_or_default().max(1.0);
            }
            None => {
                let found = Builder::default().build();
                api.credentials = Some(found.map_err(|error| format!("No application default credentials: {error}"))?);
            }
        }
        Ok(api)
    }

    pub async fn sleep(&self, seconds: u32) {
        tokio::time::sleep(Duration::from_secs_f64(f64::from(seconds) / self.time_scale)).await;
    }

    pub fn url(&self, service: Service, path: &str, query: &[(&str, &str)]) -> Url {
        let mut url = Url::parse(self.endpoints.get(service).as_str()).unwrap();
        url.path_segments_mut().unwrap().pop_if_empty().extend(path.split('/'));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub async fn get(&self, url: Url) -> Result<Value, Failure> {
        self.call(Method::GET, url, &Value::Null).await
    }

    /// The items under `field` of every page.
    pub async fn list(&self, url: Url, field: &str) -> Outcome<Vec<Value>> {
        let (mut items, mut page_url) = (Vec::new(), url.clone());
        loop {
            let page = self.get(page_url).await?;
            if page["failedLocation"].as_array().into_iter().flatten().any(|place| place["name"] == self.target.region)
            {
                return Err(format!("The service could not list the jobs in {}.", self.target.region));
            }
            items.extend(page[field].as_array().into_iter().flatten().cloned());
            let Some(token) = page["nextPageToken"].as_str().filter(|token| !token.is_empty()) else {
                return Ok(items);
            };
            page_url = url.clone();
            page_url.query_pairs_mut().append_pair("pageToken", token);
        }
    }

    /// A POST is a launch, which is sent only once.
    pub async fn call(&self, method: Method, url: Url, body: &Value) -> Result<Value, Failure> {
        let may_pass = |failure: &Failure| failure.status.is_none_or(|status| status == 429 || status >= 500);
        (|| self.attempt(&method, &url, body))
            .retry(ExponentialBuilder::new().with_max_times(6))
            .when(|failure| method != Method::POST && may_pass(failure))
            .await
    }

    async fn attempt(&self, method: &Method, url: &Url, body: &Value) -> Result<Value, Failure> {
        let failure = |status, cause: String| Failure { status, text: format!("{method} {}: {cause}", url.path()) };
        let content = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let request = http::Request::builder().method(method).uri(url.as_str());
        let mut request = request.header("content-type", "application/json").body(content).unwrap();
        let exchange = async {
            if let Some(credentials) = &self.credentials {
                let headers = credentials.headers(Extensions::new()).await;
                let headers = headers.map_err(|error| format!("no application default credentials: {error}"))?;
                if let CacheableResource::New { mut data, .. } = headers {
                    // As with the provider, the project in the path pays, and not one that gcloud once wrote down.
                    data.remove("x-goog-user-project");
                    request.headers_mut().extend(data);
                }
            }
            self.transport.send(request, MAX_ANSWER_BYTES).await.map_err(|error| error.to_string())
        };
        let response =
            tokio::time::timeout(REQUEST_TIMEOUT, exchange).await.unwrap_or_else(|late| Err(late.to_string()));
        let response = response.map_err(|cause| failure(None, cause))?;
        let (status, answer) =
            (response.status(), serde_json::from_slice::<Value>(response.body()).unwrap_or_default());
        if status.is_success() {
            return Ok(answer);
        }
        Err(failure(Some(status.as_u16()), format!("{status} {}", answer["error"])))
    }
}
