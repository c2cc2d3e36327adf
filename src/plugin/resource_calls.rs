//! Turns each protocol call about a resource into a call of its [`Resource`].

use tf_provider::schema::Schema;
use tf_provider::{AttributePath, Diagnostics};

use super::decode;
use super::diagnostics::{self, catch_panic, settle};
use super::encode::{self, Keep, Shape};
use super::proto::*;
use super::resource::{IdentityAttribute, Private, Resource};
use super::value::{Object, is_wholly_known, replace_unknown_with_null};

/// A resource type under its name, ready to be served.
pub struct ResourceType {
    pub(super) name: &'static str,
    pub(super) schema: Schema,
    pub(super) write_only: &'static [&'static str],
    pub(super) identity: &'static [IdentityAttribute],
    pub(super) list_schema: Option<Schema>,
    resource: Box<dyn Resource>,
    state_shape: Shape,
    config_shape: Shape,
    identity_shape: Shape,
}

/// One resource as the CLI stores it.
#[derive(Default)]
struct Instance {
    state: Option<DynamicValue>,
    private: Vec<u8>,
    identity: Option<Identity>,
}

impl Instance {
    fn absent() -> Self {
        Self { state: Some(encode::null()), ..Self::default() }
    }
}

impl ResourceType {
    pub fn new(name: &'static str, resource: impl Resource) -> Self {
        let (schema, write_only) = (resource.schema(), resource.write_only_attributes());
        let identity = resource.identity_schema();
        Self {
            state_shape: Shape::of_block(&schema.block, Keep::All, write_only),
            config_shape: Shape::of_block(&schema.block, Keep::Arguments, write_only),
            identity_shape: Shape::Object(identity.iter().map(|part| (part.name.to_owned(), Shape::Scalar)).collect()),
            list_schema: resource.list_schema(),
            resource: Box::new(resource),
            name,
            schema,
            write_only,
            identity,
        }
    }

    fn instance(&self, (state, private): (Object, Private)) -> Instance {
        Instance {
            identity: self.identity_of(&state),
            state: Some(self.state_shape.encode_object(state)),
            private: encode::private(&private),
        }
    }

    fn identity_of(&self, state: &Object) -> Option<Identity> {
        let identity = self.resource.identity(state).filter(|identity| identity.values().all(is_wholly_known))?;
        Some(self.encode_identity(identity))
    }

    fn encode_identity(&self, identity: Object) -> Identity {
        Identity { identity_data: Some(self.identity_shape.encode_object(identity)) }
    }

    /// An older CLI would save these values in state, as it does any others.
    fn refuse_write_only(&self, diags: &mut Diagnostics, config: &Object) {
        for &name in self.write_only {
            if config.get(name).is_some_and(|value| !value.is_null()) {
                let detail = format!("`{name}` needs Terraform or OpenTofu 1.11 or later. Upgrade, or remove it.");
                diags.error("This CLI has no write-only arguments", detail, AttributePath::new(name));
            }
        }
    }

    async fn planned(
        &self,
        diags: &mut Diagnostics,
        request: &PlanResourceChangeRequest,
    ) -> Option<(Instance, Vec<AttributePath>)> {
        let prior = decode::object(diags, request.prior_state.as_ref())?;
        let proposed = decode::object(diags, request.proposed_new_state.as_ref())?;
        let config = decode::object(diags, request.config.as_ref())?;
        let prior_private = decode::private(diags, &request.prior_private)?;
        if proposed.is_empty() {
            let private = self.resource.plan_destroy(diags, prior, prior_private).await?;
            Some((Instance { private: encode::private(&private), ..Instance::absent() }, Vec::new()))
        } else if prior.is_empty() {
            let (state, private) = self.resource.plan_create(diags, config).await?;
            // There is a prior private state only in a replacement, whose destroy is handed this one.
            let private = if private.is_null() { prior_private } else { private };
            Some((self.instance((state, private)), Vec::new()))
        } else {
            let planned = self.resource.plan_update(diags, prior, config, prior_private).await;
            planned.map(|(state, private, replace)| (self.instance((state, private)), replace))
        }
    }

    /// Sets `unchanged` to what should be saved if no result comes, before anything that can fail is begun.
    async fn applied(
        &self,
        diags: &mut Diagnostics,
        request: &ApplyResourceChangeRequest,
        unchanged: &mut Instance,
    ) -> Option<Instance> {
        let prior = decode::object(diags, request.prior_state.as_ref())?;
        let planned = decode::object(diags, request.planned_state.as_ref())?;
        let config = decode::object(diags, request.config.as_ref())?;
        let private = decode::private(diags, &request.planned_private)?;
        if !prior.is_empty() {
            unchanged.identity = self.identity_of(&prior);
        }
        let (mut state, private) = if planned.is_empty() {
            match self.resource.destroy(diags, prior, private).await {
                None => return diags.errors.is_empty().then(Instance::absent),
                Some(_) if diags.errors.is_empty() => return None,
                Some(remaining) => remaining,
            }
        } else if prior.is_empty() {
            self.resource.create(diags, planned, config, private).await?
        } else {
            self.resource.update(diags, prior, planned, config, private).await?
        };
        if !diags.errors.is_empty() {
            // The CLI would bury the real error under one of its own for each unknown value.
            state.values_mut().for_each(replace_unknown_with_null);
        }
        Some(self.instance((state, private)))
    }

    pub(super) async fn validate(&self, request: ValidateResourceConfigRequest) -> ValidateResourceConfigResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.config.as_ref())?;
            if !request.client_capabilities.is_some_and(|client| client.write_only_attributes_allowed) {
                self.refuse_write_only(&mut diags, &config);
            }
            self.resource.validate(&mut diags, config).await;
            Some(())
        })
        .await;
        ValidateResourceConfigResponse { diagnostics: settle(outcome, diags).1 }
    }

    pub(super) async fn upgrade_state(&self, request: UpgradeResourceStateRequest) -> UpgradeResourceStateResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let (saved, current) = (request.version, self.schema.version);
            if saved > current {
                let detail = format!("Its schema version is {saved}, and this release reads up to {current}.");
                diags.root_error("The state was saved by a newer provider", detail + " Upgrade the provider.");
                return None;
            }
            let mut state = decode::saved(&mut diags, request.raw_state.as_ref())?;
            if saved < current {
                state = self.resource.upgrade_state(&mut diags, saved, state)?;
            }
            Some(self.state_shape.encode_object(state))
        })
        .await;
        let (upgraded_state, diagnostics) = settle(outcome, diags);
        UpgradeResourceStateResponse { upgraded_state, diagnostics }
    }

    pub(super) async fn upgrade_identity(
        &self,
        request: UpgradeResourceIdentityRequest,
    ) -> UpgradeResourceIdentityResponse {
        let mut diags = Diagnostics::default();
        let saved = decode::saved(&mut diags, request.raw_identity.as_ref());
        let (upgraded_identity, diagnostics) = settle(Ok(saved.map(|saved| self.encode_identity(saved))), diags);
        UpgradeResourceIdentityResponse { upgraded_identity, diagnostics }
    }

    pub(super) async fn read(&self, request: ReadResourceRequest) -> ReadResourceResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let state = decode::object(&mut diags, request.current_state.as_ref())?;
            let private = decode::private(&mut diags, &request.private)?;
            let found = self.resource.read(&mut diags, state, private).await?;
            Some(if found.0.is_empty() { Instance::absent() } else { self.instance(found) })
        })
        .await;
        let (found, diagnostics) = settle(outcome, diags);
        let Instance { state, private, identity } =
            found.unwrap_or(Instance { state: request.current_state, private: request.private, identity: None });
        ReadResourceResponse { new_state: state, private, new_identity: identity, diagnostics }
    }

    pub(super) async fn plan(&self, request: PlanResourceChangeRequest) -> PlanResourceChangeResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(self.planned(&mut diags, &request)).await;
        let (planned, diagnostics) = settle(outcome, diags);
        let (Instance { state, private, identity }, replace) = planned.unwrap_or_default();
        PlanResourceChangeResponse {
            planned_state: state,
            planned_private: private,
            planned_identity: identity,
            requires_replace: replace.into_iter().map(diagnostics::path).collect(),
            diagnostics,
        }
    }

    pub(super) async fn apply(&self, request: ApplyResourceChangeRequest) -> ApplyResourceChangeResponse {
        let mut diags = Diagnostics::default();
        let mut unchanged =
            Instance { state: request.prior_state.clone(), private: request.planned_private.clone(), identity: None };
        let outcome = catch_panic(self.applied(&mut diags, &request, &mut unchanged)).await;
        let (applied, diagnostics) = settle(outcome, diags);
        let Instance { state, private, identity } = applied.unwrap_or(unchanged);
        ApplyResourceChangeResponse { new_state: state, private, new_identity: identity, diagnostics }
    }

    pub(super) async fn import(&self, request: ImportResourceStateRequest) -> ImportResourceStateResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let identity = request.identity.and_then(|identity| identity.identity_data);
            let identity = decode::object(&mut diags, identity.as_ref())?;
            let imported = if identity.is_empty() {
                self.resource.import(&mut diags, request.id).await?
            } else {
                self.resource.import_identity(&mut diags, identity).await?
            };
            let Instance { state, private, identity } = self.instance(imported);
            Some(ImportedResource { type_name: request.type_name, state, private, identity })
        })
        .await;
        let (imported, diagnostics) = settle(outcome, diags);
        ImportResourceStateResponse { imported_resources: imported.into_iter().collect(), diagnostics }
    }

    pub(super) async fn move_state(&self, request: MoveResourceStateRequest) -> MoveResourceStateResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let source = decode::saved(&mut diags, request.source_state.as_ref())?;
            let (type_name, version) = (&request.source_type_name, request.source_schema_version);
            Some(self.instance(self.resource.move_state(&mut diags, type_name, version, source)?))
        })
        .await;
        let (moved, diagnostics) = settle(outcome, diags);
        let Instance { state, private, identity } = moved.unwrap_or_default();
        MoveResourceStateResponse {
            target_state: state,
            target_private: private,
            target_identity: identity,
            diagnostics,
        }
    }

    pub(super) async fn generate_config(
        &self,
        request: GenerateResourceConfigRequest,
    ) -> GenerateResourceConfigResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let state = decode::object(&mut diags, request.state.as_ref())?;
            Some(self.config_shape.encode_object(self.resource.generate_config(state)))
        })
        .await;
        let (config, diagnostics) = settle(outcome, diags);
        GenerateResourceConfigResponse { config, diagnostics }
    }

    pub(super) async fn validate_list(
        &self,
        request: ValidateListResourceConfigRequest,
    ) -> ValidateListResourceConfigResponse {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.config.as_ref())?;
            self.resource.validate_list(&mut diags, config).await;
            Some(())
        })
        .await;
        ValidateListResourceConfigResponse { diagnostics: settle(outcome, diags).1 }
    }

    pub(super) async fn list(&self, request: ListResourceRequest) -> Vec<ListResourceResponse> {
        let mut diags = Diagnostics::default();
        let outcome = catch_panic(async {
            let config = decode::object(&mut diags, request.config.as_ref())?;
            let include_resource = request.include_resource_object;
            let limit = usize::try_from(request.limit).ok().filter(|&limit| limit > 0).unwrap_or(usize::MAX);
            let found = self.resource.list(&mut diags, config, include_resource, limit).await;
            let events = found.into_iter().take(limit).map(|listed| ListResourceResponse {
                identity: self.identity_of(&listed.state),
                display_name: listed.display_name,
                resource_object: include_resource.then(|| self.state_shape.encode_object(listed.state)),
                diagnostics: Vec::new(),
            });
            Some(events.collect::<Vec<_>>())
        })
        .await;
        let (events, diagnostics) = settle(outcome, diags);
        let mut events = events.unwrap_or_default();
        // The CLI stops reading at the limit, or at an event without a result, so diagnostics ride on the first.
        match events.first_mut() {
            Some(first) => first.diagnostics = diagnostics,
            None if diagnostics.is_empty() => {}
            None => events.push(ListResourceResponse { diagnostics, ..Default::default() }),
        }
        events
    }
}
