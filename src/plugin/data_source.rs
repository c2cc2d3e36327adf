//! Data sources, and the protocol calls about them.

use async_trait::async_trait;
use tf_provider::Diagnostics;
use tf_provider::schema::Schema;

use super::diagnostics::{catch_panic, settle};
use super::encode::{Keep, Shape};
use super::value::Object;
use super::{decode, proto};

#[async_trait]
pub trait DataSource: Send + Sync + 'static {
    fn schema(&self) -> Schema;

    /// The provider may not be configured yet, and `config` may hold unknown values.
    async fn validate(&self, diags: &mut Diagnostics, config: Object);

    /// `None` comes with an error.
    async fn read(&self, diags: &mut Diagnostics, config: Object) -> Option<Object>;
}

/// A data source under its name, ready to be served.
pub struct DataSourceType {
    pub(super) name: &'static str,
    pub(super) schema: Schema,
    source: Box<dyn DataSource>,
}

impl DataSourceType {
    pub fn new(name: &'static str, source: impl DataSource) -> Self {
        Self { name, schema: source.schema(), source: Box::new(source) }
    }

    pub(super) async fn validate(
        &self,
        request: proto::ValidateDataResourceConfigRequest,
    ) -> proto::ValidateDataResourceConfigResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.config.as_ref())?;
            self.source.validate(&mut diags, config).await;
            Some(())
        })
        .await;
        proto::ValidateDataResourceConfigResponse { diagnostics: settle(outcome, diags).1 }
    }

    pub(super) async fn read(&self, request: proto::ReadDataSourceRequest) -> proto::ReadDataSourceResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.config.as_ref())?;
            let state = self.source.read(&mut diags, config).await?;
            Some(Shape::of_block(&self.schema.block, Keep::All, &[]).encode_object(state))
        })
        .await;
        let (state, diagnostics) = settle(outcome, diags);
        proto::ReadDataSourceResponse { state, diagnostics }
    }
}
