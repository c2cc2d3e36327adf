//! What a resource type adds to tf-provider's [`Resource`], which stops at protocol 6.5.

use async_trait::async_trait;
use tf_provider::schema::Schema;
use tf_provider::value::ValueEmpty;
use tf_provider::{Diagnostics, Resource};

use super::value::Object;

/// What a resource keeps in state that users do not see. It is `Null` when there is none.
pub type Private = serde_json::Value;

/// One string of a resource's identity.
#[derive(Clone, Copy, Debug)]
pub struct IdentityAttribute {
    pub name: &'static str,
    pub description: &'static str,
    /// Otherwise an `import` block may leave it out.
    pub required_for_import: bool,
}

/// One result of `terraform query`.
#[derive(Clone, Debug)]
pub struct Listed {
    pub display_name: String,
    /// Even when the resource itself was not asked for, this must hold what `identity` needs.
    pub state: Object,
}

/// The plugin reads the results of [`Resource`]'s methods like this:
///
/// - `read` returns an empty object for a resource that is gone.
/// - `create` and `update` have their state saved even beside errors, with anything still unknown as null.
/// - `None` or a panic is always an error. A create then saves nothing. An update or a destroy keeps the prior
///   state, with the *planned* private state, which is the only one that the CLI sends to an apply.
/// - In a replacement the CLI hands `destroy` the private state that `plan_create` returned. Where that is `Null`,
///   the one from `plan_update` takes its place, except for a tainted resource, for which the CLI sends none.
#[async_trait]
pub trait ManagedResource:
    for<'a> Resource<State<'a> = Object, PrivateState<'a> = Private, ProviderMetaState<'a> = ValueEmpty> + 'static
{
    /// Top-level attributes that are seen only in the configuration, and are null in every plan and state.
    fn write_only_attributes(&self) -> &'static [&'static str] {
        &[]
    }

    /// Converts a state saved under an older schema version. Adding or removing an attribute needs no new version.
    fn upgrade_state(&self, _diags: &mut Diagnostics, _version: i64, state: Object) -> Option<Object> {
        Some(state)
    }

    /// Converts the state of another resource type, for a `moved` block. The provider may not be configured yet.
    fn move_state(
        &self,
        diags: &mut Diagnostics,
        source_type_name: &str,
        _source_schema_version: i64,
        _source: Object,
    ) -> Option<(Object, Private)> {
        diags.root_error("Unsupported move", format!("A `{source_type_name}` cannot be moved to this resource type."));
        None
    }

    /// Destroys the resource. `Some`, beside an error, means that it still exists and is the state to save.
    /// `None` means that it is gone, or beside an error that the prior state stands.
    async fn destroy_keeping(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        let destroyed = self.destroy(diags, prior.clone(), private.clone(), ValueEmpty::Null).await;
        destroyed.is_none().then_some((prior, private))
    }

    /// Empty for a resource type that has no identity.
    fn identity_schema(&self) -> &'static [IdentityAttribute] {
        &[]
    }

    /// The identity of a state or a planned state. One that holds an unknown value is not sent.
    fn identity(&self, _state: &Object) -> Option<Object> {
        None
    }

    async fn import_identity(&self, diags: &mut Diagnostics, _identity: Object) -> Option<(Object, Private)> {
        diags.root_error("Unsupported import", "This resource type has no identity. Import it by `id`.");
        None
    }

    /// The arguments that `-generate-config-out` writes for a state. Read-only attributes are removed afterwards.
    fn generate_config(&self, state: Object) -> Object {
        state
    }

    /// The `config` block of a `list` block, for a resource type that can be listed. Listing needs an identity.
    fn list_schema(&self) -> Option<Schema> {
        None
    }

    async fn validate_list(&self, _diags: &mut Diagnostics, _config: Object) {}

    async fn list(
        &self,
        diags: &mut Diagnostics,
        _config: Object,
        _include_resource: bool,
        _limit: usize,
    ) -> Vec<Listed> {
        diags.root_error("Unsupported query", "This resource type cannot be listed.");
        Vec::new()
    }
}
