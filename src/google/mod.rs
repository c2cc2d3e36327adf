//! Credentials, one retrying HTTP core, and typed clients for the Google services that we call.

mod answer;
mod call;
mod client;
mod clock;
mod credentials;
mod dataflow;
mod endpoint;
mod error;
mod lenient;
mod monitoring;
mod objection;
mod pacer;
mod paging;
mod pubsub;
mod refusal;
mod settings;
mod storage;
mod transport;

pub use client::Google;
pub use credentials::{service_account_email, unset_empty_variables};
pub use dataflow::{
    Job, JobFilter, JobMessage, JobState, JobType, Launch, LaunchTemplate, Location, MAX_MESSAGES, Snapshot,
    SnapshotRequest, SnapshotState, SourceSnapshot, StopRequest, View,
};
pub use endpoint::{Endpoint, EndpointError, Endpoints, Service};
pub use error::{Error, Result};
pub use monitoring::Sample;
pub use objection::objection_in_log;
pub use pubsub::{PubsubSnapshot, Subscription};
pub use refusal::ParameterViolation;
pub use settings::{
    Credentials, DEFAULT_REQUEST_TIMEOUT, DEFAULT_UNIVERSE, ExternalCredentials, Impersonation, Secret, Settings,
};
pub use storage::ObjectInfo;
pub use transport::{HttpTransport, Transport, TransportError};
