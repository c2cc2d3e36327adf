//! Serves a [`Provider`] to Terraform and OpenTofu: the handshake, mutual TLS and plugin protocol 6.
//!
//! Every state and configuration is an [`value::Object`]. Whatever a provider returns is fitted to its schema on the
//! way out, so it may leave keys out. Nothing here knows of Dataflow.

mod data_source;
mod decode;
mod describe;
mod diagnostics;
pub mod docs;
mod encode;
mod function;
mod logging;
pub mod proto;
mod provider;
mod resource;
mod resource_calls;
pub mod schema;
mod server;
mod service;
mod tls;
mod transport;
pub mod value;

pub use data_source::{DataSource, DataSourceType};
pub use function::{Function, FunctionError};
pub use provider::Provider;
pub use resource::{IdentityAttribute, Listed, Private, Resource};
pub use resource_calls::ResourceType;
pub use server::{ServeError, serve, started_by_cli};
pub use service::Service;
pub use tf_provider::{AttributePath, Diagnostic, Diagnostics};
