//! Schemas, Terraform values to and from domain types, and diagnostics.

mod context;
mod data;
mod declare;
mod functions;
mod job;
mod report;
pub mod settings;
mod snapshot;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::google::Google;
use crate::plugin::schema::Schema;
use crate::plugin::value::Object;
use crate::plugin::{DataSourceType, Diagnostics, Function, Provider, ResourceType};
use crate::rollout::Cloud;
pub use context::Context;
pub use job::JobResource;

pub struct DataflowProvider {
    stop: CancellationToken,
    context: Arc<Context>,
}

impl DataflowProvider {
    pub fn new(stop: CancellationToken) -> Self {
        Self { stop, context: Arc::default() }
    }
}

#[async_trait]
impl Provider for DataflowProvider {
    fn schema(&self) -> Schema {
        settings::schema()
    }

    async fn validate(&self, diags: &mut Diagnostics, config: Object) {
        settings::validate(diags, &config);
    }

    async fn configure(&self, diags: &mut Diagnostics, config: Object) {
        let Some(mut settings) = settings::resolve(diags, &config, |name| std::env::var(name).ok()) else { return };
        match settings.google.take().map(Google::new).transpose() {
            Ok(google) => self.context.configure(settings, google.map(|google| Cloud::new(google, self.stop.clone()))),
            Err(error) => diags.root_error("Invalid provider settings", error.to_string()),
        }
    }

    fn resources(&self) -> Vec<ResourceType> {
        vec![
            ResourceType::new("dataflow_streaming_job", JobResource::new(self.context.clone())),
            snapshot::resource(&self.context),
        ]
    }

    fn data_sources(&self) -> Vec<DataSourceType> {
        data::all(&self.context)
    }

    fn functions(&self) -> Vec<Function> {
        functions::all()
    }
}
