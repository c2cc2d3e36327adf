//! Each setting, declared once for both the schema and the reader.

use crate::google::Service;
use crate::pipeline::config::spec;
use crate::pipeline::values::problem::or_list;
use crate::plugin::schema::{Attribute, AttributeConstraint, AttributeType, Block, Description, NestedBlock, Schema};

pub const EMULATOR_VARIABLE: &str = "DATAFLOW_EMULATOR_HOST";
pub const EXTERNAL_CREDENTIALS: &str = "external_credentials";

pub struct Setting {
    pub name: &'static str,
    /// Read in this order when the block leaves the setting unset.
    pub variables: &'static [&'static str],
    kind: Kind,
    description: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Secret,
    Flag,
    List,
    Map,
}

impl Setting {
    const fn new(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, variables: &[], kind, description }
    }

    const fn or_env(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    fn attribute(&self, constraint: AttributeConstraint) -> (String, Attribute) {
        let attr_type = match self.kind {
            Kind::Text | Kind::Secret => AttributeType::String,
            Kind::Flag => AttributeType::Bool,
            Kind::List => AttributeType::List(Box::new(AttributeType::String)),
            Kind::Map => AttributeType::Map(Box::new(AttributeType::String)),
        };
        let variables = or_list(self.variables.iter().map(|name| format!("`{name}`")));
        let description = Description::markdown(match self.variables {
            [] => self.description.to_owned(),
            _ => format!("{} When unset, it is read from {variables}.", self.description),
        });
        let sensitive = self.kind == Kind::Secret;
        (self.name.to_owned(), Attribute { attr_type, description, constraint, sensitive, deprecated: false })
    }
}

pub const PROJECT: Setting = Setting::new("project", Kind::Text, "The project of resources that name none.").or_env(&[
    "GOOGLE_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
    "GCLOUD_PROJECT",
    "CLOUDSDK_CORE_PROJECT",
]);

pub const REGION: Setting = Setting::new("region", Kind::Text, "The region of resources that name no region or zone.")
    .or_env(&["GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"]);

pub const ZONE: Setting =
    Setting::new("zone", Kind::Text, "Gives the region when nothing else does. It is never sent as a job's zone.")
        .or_env(&["GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE"]);

pub const EXTRA_REGIONS: Setting = Setting::new(
    "extra_regions",
    Kind::List,
    "Regions that are newer than this release. Any other region that it does not know is refused, because Dataflow \
     would take it for us-central1.",
);

pub const CREDENTIALS: Setting = Setting::new(
    "credentials",
    Kind::Secret,
    "The JSON of a credentials file, or its path: a service account key, a user's credentials, or a configuration \
     for identity federation or impersonation. Conflicts with `access_token` and `external_credentials`. With none \
     of the three, the provider uses application default credentials.",
)
.or_env(&["GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"]);

pub const ACCESS_TOKEN: Setting = Setting::new(
    "access_token",
    Kind::Secret,
    "An OAuth 2.0 access token, or the path of a file that holds one. It is never renewed, so it can expire during \
     a long drain.",
)
.or_env(&["GOOGLE_OAUTH_ACCESS_TOKEN"]);

pub const AUDIENCE: Setting = Setting::new(
    "audience",
    Kind::Text,
    "The full name of the workload identity pool's provider, starting with `//iam.googleapis.com/`.",
);

pub const SERVICE_ACCOUNT_EMAIL: Setting =
    Setting::new("service_account_email", Kind::Text, "The service account that the federated identity acts as.");

pub const IDENTITY_TOKEN: Setting =
    Setting::new("identity_token", Kind::Secret, "The JSON Web Token that the external identity provider issued.");

pub const IMPERSONATE: Setting = Setting::new(
    "impersonate_service_account",
    Kind::Text,
    "The email address of a service account to act as. The credentials need `roles/iam.serviceAccountTokenCreator` \
     on it.",
)
.or_env(&["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]);

pub const DELEGATES: Setting = Setting::new(
    "impersonate_service_account_delegates",
    Kind::List,
    "The chain of service accounts through which `impersonate_service_account` is reached, in order.",
);

pub const SCOPES: Setting = Setting::new(
    "scopes",
    Kind::List,
    "The OAuth 2.0 scopes to request. The default is `https://www.googleapis.com/auth/cloud-platform`.",
);

pub const BILLING_PROJECT: Setting = Setting::new(
    "billing_project",
    Kind::Text,
    "The project whose quota the requests use, when `user_project_override` is true. The caller needs \
     `serviceusage.services.use` on it.",
)
.or_env(&["GOOGLE_BILLING_PROJECT"]);

pub const USER_PROJECT_OVERRIDE: Setting = Setting::new(
    "user_project_override",
    Kind::Flag,
    "Whether to send `billing_project` as the `X-Goog-User-Project` header. The default is `false`. \
     Without it, `GOOGLE_CLOUD_QUOTA_PROJECT` is sent if it is set.",
)
.or_env(&["USER_PROJECT_OVERRIDE"]);

pub const REQUEST_REASON: Setting =
    Setting::new("request_reason", Kind::Text, "A reason for audit logs, sent as the `X-Goog-Request-Reason` header.")
        .or_env(&["CLOUDSDK_CORE_REQUEST_REASON"]);

pub const REQUEST_TIMEOUT: Setting = Setting::new(
    "request_timeout",
    Kind::Text,
    "How long one HTTP request may take. The default is `120s`. Waits for jobs follow each resource's `timeouts`.",
);

pub const UNIVERSE_DOMAIN: Setting = Setting::new(
    "universe_domain",
    Kind::Text,
    "Replaces `googleapis.com` in the default endpoints. The credentials must belong to the same universe.",
);

pub const DEFAULT_LABELS: Setting =
    Setting::new("default_labels", Kind::Map, "Labels for every job. A job's own `labels` take precedence.");

pub const ATTRIBUTION: Setting = Setting::new(
    spec::ATTRIBUTION,
    Kind::Flag,
    "Whether each job launched from now on gets the label `goog-terraform-provisioned`, if it has room for one more. \
     The default is `false`. Changing it restarts nothing.",
);

pub const ATTRIBUTION_STRATEGY: Setting = Setting::new(
    "terraform_attribution_label_addition_strategy",
    Kind::Text,
    "`CREATION_ONLY` or `PROACTIVE`. Both mean the same here: a job's labels are fixed when it is launched, and none \
     is restarted for this label.",
);

pub const DELETION_POLICY: Setting = Setting::new(
    "deletion_policy",
    Kind::Text,
    "The `deletion_policy` of jobs that set none: `DELETE` (the default), `PREVENT` or `ABANDON`.",
);

pub const ENDPOINTS: [(Service, Setting); 4] = [
    (
        Service::Dataflow,
        Setting::new("dataflow_custom_endpoint", Kind::Text, "The base URL of Dataflow, ending in `/v1b3/`.")
            .or_env(&["GOOGLE_DATAFLOW_CUSTOM_ENDPOINT"]),
    ),
    (
        Service::Storage,
        Setting::new("storage_custom_endpoint", Kind::Text, "The base URL of Cloud Storage, ending in `/storage/v1/`.")
            .or_env(&["GOOGLE_STORAGE_CUSTOM_ENDPOINT"]),
    ),
    (
        Service::Pubsub,
        Setting::new("pubsub_custom_endpoint", Kind::Text, "The base URL of Pub/Sub, ending in `/v1/`.")
            .or_env(&["GOOGLE_PUBSUB_CUSTOM_ENDPOINT"]),
    ),
    (
        Service::Monitoring,
        Setting::new("monitoring_custom_endpoint", Kind::Text, "The base URL of Cloud Monitoring, ending in `/v3/`.")
            .or_env(&["GOOGLE_MONITORING_CUSTOM_ENDPOINT"]),
    ),
];

pub fn schema() -> Schema {
    let settings = [
        PROJECT,
        REGION,
        ZONE,
        EXTRA_REGIONS,
        CREDENTIALS,
        ACCESS_TOKEN,
        IMPERSONATE,
        DELEGATES,
        SCOPES,
        BILLING_PROJECT,
        USER_PROJECT_OVERRIDE,
        REQUEST_REASON,
        REQUEST_TIMEOUT,
        UNIVERSE_DOMAIN,
        DEFAULT_LABELS,
        ATTRIBUTION,
        ATTRIBUTION_STRATEGY,
        DELETION_POLICY,
    ];
    let settings = settings.into_iter().chain(ENDPOINTS.map(|(_, setting)| setting));
    let external = Block {
        attributes: [AUDIENCE, SERVICE_ACCOUNT_EMAIL, IDENTITY_TOKEN]
            .map(|setting| setting.attribute(AttributeConstraint::Required))
            .into(),
        description: Description::markdown(
            "Workload identity federation with a token that is already at hand, such as one from HCP Terraform.",
        ),
        ..Block::default()
    };
    let block = Block {
        attributes: settings.map(|setting| setting.attribute(AttributeConstraint::Optional)).collect(),
        blocks: [(EXTERNAL_CREDENTIALS.to_owned(), NestedBlock::Optional(external))].into(),
        description: Description::markdown(format!(
            "Runs Dataflow streaming jobs and upgrades them safely. Settings have the same names and environment \
             variables as in `hashicorp/google`. A custom endpoint may use plain HTTP only to loopback. Setting \
             `{EMULATOR_VARIABLE}` to a loopback `host:port` sends every request to an emulator there, without \
             credentials, whatever the block says."
        )),
        ..Block::default()
    };
    Schema { version: 0, block }
}
