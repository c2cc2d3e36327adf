//! Schemas, Terraform values to and from domain types, and diagnostics.

mod functions;
pub mod settings;

use async_trait::async_trait;
use tf_provider::Diagnostics;
use tf_provider::schema::{Block, Description, Schema};
use tokio_util::sync::CancellationToken;

use crate::plugin::value::Object;
use crate::plugin::{DataSourceType, Function, Provider, ResourceType};

pub struct DataflowProvider;

impl DataflowProvider {
    pub fn new(_stop: CancellationToken) -> Self {
        Self
    }
}

#[async_trait]
impl Provider for DataflowProvider {
    fn schema(&self) -> Schema {
        let description = Description::markdown("Runs Dataflow streaming jobs and upgrades them safely.");
        Schema { version: 0, block: Block { description, ..Block::default() } }
    }

    async fn validate(&self, _diags: &mut Diagnostics, _config: Object) {}

    async fn configure(&self, _diags: &mut Diagnostics, _config: Object) {}

    fn resources(&self) -> Vec<ResourceType> {
        Vec::new()
    }

    fn data_sources(&self) -> Vec<DataSourceType> {
        Vec::new()
    }

    fn functions(&self) -> Vec<Function> {
        functions::all()
    }
}
