//! What a provider gives the plugin to serve.

use async_trait::async_trait;
use tf_provider::Diagnostics;
use tf_provider::schema::Schema;

use super::value::Object;
use super::{DataSourceType, Function, ResourceType};

/// The three lists are asked for once, at launch and before `configure`, so they should do no I/O.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    fn schema(&self) -> Schema;

    async fn validate(&self, diags: &mut Diagnostics, config: Object);

    /// During a plan, `config` may hold unknown values.
    async fn configure(&self, diags: &mut Diagnostics, config: Object);

    fn resources(&self) -> Vec<ResourceType>;

    fn data_sources(&self) -> Vec<DataSourceType>;

    fn functions(&self) -> Vec<Function>;
}
