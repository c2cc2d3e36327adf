//! What a resource type implements.

use async_trait::async_trait;
use tf_provider::schema::Schema;
use tf_provider::{AttributePath, Diagnostics};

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

/// A resource type. `None` or a panic is an error in every method but `destroy`.
///
/// The CLI sends an apply only the *planned* private state. An update or a destroy that gives no result keeps the
/// prior state with that one.
#[async_trait]
pub trait Resource: Send + Sync + 'static {
    fn schema(&self) -> Schema;

    /// The provider may not be configured yet, and `config` may hold unknown values.
    async fn validate(&self, diags: &mut Diagnostics, config: Object);

    /// The state is empty for a resource that is gone.
    async fn read(&self, diags: &mut Diagnostics, state: Object, private: Private) -> Option<(Object, Private)>;

    /// In a replacement the CLI hands `destroy` the private state that this returns. Where that is `Null`, the one
    /// from `plan_update` takes its place, except for a tainted resource, for which the CLI sends none.
    async fn plan_create(&self, diags: &mut Diagnostics, config: Object) -> Option<(Object, Private)>;

    /// Also gives the attributes whose change needs a replacement.
    async fn plan_update(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private, Vec<AttributePath>)>;

    async fn plan_destroy(&self, _diags: &mut Diagnostics, _prior: Object, private: Private) -> Option<Private> {
        Some(private)
    }

    /// The state is saved even beside errors, with anything still unknown as null.
    async fn create(
        &self,
        diags: &mut Diagnostics,
        planned: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private)>;

    /// The state is saved even beside errors, with anything still unknown as null.
    async fn update(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        planned: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private)>;

    /// `Some`, beside an error, means that the resource still exists and is the state to save.
    /// `None` means that it is gone, or beside an error that the prior state stands.
    async fn destroy(&self, diags: &mut Diagnostics, prior: Object, private: Private) -> Option<(Object, Private)>;

    async fn import(&self, diags: &mut Diagnostics, id: String) -> Option<(Object, Private)>;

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
