//! The gRPC service: describes the provider, and routes each call to the type that it names.

use std::collections::BTreeMap;

use async_trait::async_trait;
use tf_provider::Diagnostics;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::diagnostics::{catch_panic, settle};
use super::proto::provider_server::ProviderServer;
use super::proto::{self, *};
use super::{DataSourceType, Function, Provider, ResourceType, decode, describe};

/// The CLI's own limit. tonic's default of 4 MiB is too little, since a plan carries three copies of a resource.
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;

type Answer<T> = Result<Response<T>, Status>;

pub struct Service {
    provider: Box<dyn Provider>,
    resources: Vec<ResourceType>,
    data_sources: Vec<DataSourceType>,
    functions: Vec<Function>,
    stop: CancellationToken,
}

impl Service {
    /// `stop` is cancelled when the CLI asks running operations to end.
    pub fn new(provider: impl Provider, stop: CancellationToken) -> Self {
        Self {
            resources: provider.resources(),
            data_sources: provider.data_sources(),
            functions: provider.functions(),
            provider: Box::new(provider),
            stop,
        }
    }

    pub fn into_server(self) -> ProviderServer<Self> {
        ProviderServer::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    fn resource(&self, name: &str) -> Result<&ResourceType, Status> {
        let found = self.resources.iter().find(|resource| resource.name == name);
        found.ok_or_else(|| missing("resource type", name))
    }

    fn data_source(&self, name: &str) -> Result<&DataSourceType, Status> {
        self.data_sources.iter().find(|source| source.name == name).ok_or_else(|| missing("data source", name))
    }

    fn function_schemas(&self) -> BTreeMap<String, proto::Function> {
        self.functions.iter().map(|function| (function.name.to_owned(), describe::function(&function.schema))).collect()
    }
}

fn missing(kind: &str, name: &str) -> Status {
    Status::not_found(format!("this provider has no {kind} named {name:?}"))
}

#[async_trait]
impl provider_server::Provider for Service {
    async fn get_provider_schema(&self, _: Request<GetProviderSchemaRequest>) -> Answer<GetProviderSchemaResponse> {
        let mut response = GetProviderSchemaResponse {
            provider: Some(describe::schema(&self.provider.schema(), &[])),
            functions: self.function_schemas(),
            server_capabilities: Some(ServerCapabilities {
                plan_destroy: true,
                get_provider_schema_optional: true,
                move_resource_state: true,
                generate_resource_config: true,
            }),
            ..Default::default()
        };
        for resource in &self.resources {
            let name = resource.name;
            response.resource_schemas.insert(name.to_owned(), describe::schema(&resource.schema, resource.write_only));
            if let Some(list_schema) = &resource.list_schema {
                response.list_resource_schemas.insert(name.to_owned(), describe::schema(list_schema, &[]));
            }
        }
        for source in &self.data_sources {
            response.data_source_schemas.insert(source.name.to_owned(), describe::schema(&source.schema, &[]));
        }
        Ok(response.into())
    }

    async fn get_resource_identity_schemas(
        &self,
        _: Request<GetResourceIdentitySchemasRequest>,
    ) -> Answer<GetResourceIdentitySchemasResponse> {
        let identified = self.resources.iter().filter(|resource| !resource.identity.is_empty());
        let schemas = identified.map(|resource| (resource.name.to_owned(), describe::identity(resource.identity)));
        Ok(GetResourceIdentitySchemasResponse { identity_schemas: schemas.collect() }.into())
    }

    async fn validate_provider_config(
        &self,
        request: Request<ValidateProviderConfigRequest>,
    ) -> Answer<ValidateProviderConfigResponse> {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.get_ref().config.as_ref())?;
            self.provider.validate(&mut diags, config).await;
            Some(())
        })
        .await;
        Ok(ValidateProviderConfigResponse { diagnostics: settle(outcome, diags).1 }.into())
    }

    async fn configure_provider(
        &self,
        request: Request<ConfigureProviderRequest>,
    ) -> Answer<ConfigureProviderResponse> {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.get_ref().config.as_ref())?;
            self.provider.configure(&mut diags, config).await;
            Some(())
        })
        .await;
        Ok(ConfigureProviderResponse { diagnostics: settle(outcome, diags).1 }.into())
    }

    async fn stop_provider(&self, _: Request<StopProviderRequest>) -> Answer<StopProviderResponse> {
        tracing::info!("the CLI asked running operations to stop");
        self.stop.cancel();
        Ok(StopProviderResponse {}.into())
    }

    async fn validate_resource_config(
        &self,
        request: Request<ValidateResourceConfigRequest>,
    ) -> Answer<ValidateResourceConfigResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.validate(request.into_inner()).await.into())
    }

    async fn upgrade_resource_state(
        &self,
        request: Request<UpgradeResourceStateRequest>,
    ) -> Answer<UpgradeResourceStateResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.upgrade_state(request.into_inner()).await.into())
    }

    async fn upgrade_resource_identity(
        &self,
        request: Request<UpgradeResourceIdentityRequest>,
    ) -> Answer<UpgradeResourceIdentityResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.upgrade_identity(request.into_inner()).await.into())
    }

    async fn read_resource(&self, request: Request<ReadResourceRequest>) -> Answer<ReadResourceResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.read(request.into_inner()).await.into())
    }

    async fn plan_resource_change(
        &self,
        request: Request<PlanResourceChangeRequest>,
    ) -> Answer<PlanResourceChangeResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.plan(request.into_inner()).await.into())
    }

    async fn apply_resource_change(
        &self,
        request: Request<ApplyResourceChangeRequest>,
    ) -> Answer<ApplyResourceChangeResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.apply(request.into_inner()).await.into())
    }

    async fn import_resource_state(
        &self,
        request: Request<ImportResourceStateRequest>,
    ) -> Answer<ImportResourceStateResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.import(request.into_inner()).await.into())
    }

    async fn move_resource_state(
        &self,
        request: Request<MoveResourceStateRequest>,
    ) -> Answer<MoveResourceStateResponse> {
        Ok(self.resource(&request.get_ref().target_type_name)?.move_state(request.into_inner()).await.into())
    }

    async fn generate_resource_config(
        &self,
        request: Request<GenerateResourceConfigRequest>,
    ) -> Answer<GenerateResourceConfigResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.generate_config(request.into_inner()).await.into())
    }

    async fn validate_list_resource_config(
        &self,
        request: Request<ValidateListResourceConfigRequest>,
    ) -> Answer<ValidateListResourceConfigResponse> {
        Ok(self.resource(&request.get_ref().type_name)?.validate_list(request.into_inner()).await.into())
    }

    async fn validate_data_resource_config(
        &self,
        request: Request<ValidateDataResourceConfigRequest>,
    ) -> Answer<ValidateDataResourceConfigResponse> {
        Ok(self.data_source(&request.get_ref().type_name)?.validate(request.into_inner()).await.into())
    }

    async fn read_data_source(&self, request: Request<ReadDataSourceRequest>) -> Answer<ReadDataSourceResponse> {
        Ok(self.data_source(&request.get_ref().type_name)?.read(request.into_inner()).await.into())
    }

    type ListResourceStream = futures_util::stream::BoxStream<'static, Result<ListResourceResponse, Status>>;

    async fn list_resource(&self, request: Request<ListResourceRequest>) -> Answer<Self::ListResourceStream> {
        let events = self.resource(&request.get_ref().type_name)?.list(request.into_inner()).await;
        Ok(Response::new(Box::pin(futures_util::stream::iter(events.into_iter().map(Ok)))))
    }

    async fn get_functions(&self, _: Request<GetFunctionsRequest>) -> Answer<GetFunctionsResponse> {
        Ok(GetFunctionsResponse { functions: self.function_schemas() }.into())
    }

    async fn call_function(&self, request: Request<CallFunctionRequest>) -> Answer<CallFunctionResponse> {
        let CallFunctionRequest { name, arguments } = request.into_inner();
        let function = self.functions.iter().find(|function| function.name == name);
        Ok(function.ok_or_else(|| missing("function", &name))?.answer(&arguments).into())
    }
}
