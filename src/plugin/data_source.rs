//! Turns each protocol call about a data source into a call of tf-provider's [`DataSource`].

use async_trait::async_trait;
use tf_provider::schema::Schema;
use tf_provider::value::ValueEmpty;
use tf_provider::{DataSource, Diagnostics};

use super::diagnostics::{catch_panic, settle};
use super::encode::{Keep, Shape};
use super::value::Object;
use super::{decode, proto};

/// A data source under its name, ready to be served.
pub struct DataSourceType {
    pub(super) name: &'static str,
    pub(super) schema: Schema,
    source: Box<dyn AnyDataSource>,
}

impl DataSourceType {
    pub fn new<D>(name: &'static str, source: D) -> Self
    where
        D: for<'a> DataSource<State<'a> = Object, ProviderMetaState<'a> = ValueEmpty> + 'static,
    {
        let schema = source.schema(&mut Diagnostics::default()).expect("a data source has a schema");
        Self { name, schema, source: Box::new(source) }
    }

    pub(super) async fn validate(
        &self,
        request: proto::ValidateDataResourceConfigRequest,
    ) -> proto::ValidateDataResourceConfigResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.config.as_ref())?;
            self.source.validate(&mut diags, config).await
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

/// [`DataSource`] without its generic associated types, which keep it from being a trait object.
#[async_trait]
trait AnyDataSource: Send + Sync {
    async fn validate(&self, diags: &mut Diagnostics, config: Object) -> Option<()>;
    async fn read(&self, diags: &mut Diagnostics, config: Object) -> Option<Object>;
}

#[async_trait]
impl<D: for<'a> DataSource<State<'a> = Object, ProviderMetaState<'a> = ValueEmpty>> AnyDataSource for D {
    async fn validate(&self, diags: &mut Diagnostics, config: Object) -> Option<()> {
        DataSource::validate(self, diags, config).await
    }

    async fn read(&self, diags: &mut Diagnostics, config: Object) -> Option<Object> {
        DataSource::read(self, diags, config, ValueEmpty::Null).await
    }
}
