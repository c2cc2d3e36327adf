//! Every single-valued job argument, declared once: its schema entry, impact, aliases, request field and read-back.

use crate::pipeline::values::forms::{self, Form};
use crate::pipeline::values::links::Resource;
use crate::pipeline::values::rejection::Rejection;

/// What it takes to get a change of an argument into production. The strongest change decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// A Streaming Engine job takes it while it runs.
    InFlight,
    /// It needs a new job, which can inherit the old one's state.
    Relaunch,
    /// It needs a new job that starts afresh.
    Fresh,
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub description: &'static str,
    pub form: Form,
    pub impact: Impact,
    /// Its key in a launch request's `environment`.
    pub environment: Option<&'static str>,
    /// Its key in `runtimeUpdatableParams`.
    pub in_flight: Option<InFlight>,
    /// Beam's names for it, which mean the same inside `parameters` and in a job's reported options.
    pub aliases: &'static [&'static str],
    /// Where else a job's `environment` reports it, as JSON pointers.
    pub reported_at: &'static [&'static str],
    pub flex_only: bool,
}

#[derive(Debug)]
pub struct InFlight {
    pub key: &'static str,
    pub mask: &'static str,
    /// What the service uses when nothing is set.
    pub default: Option<&'static str>,
}

pub const NAME: &str = "name";
pub const FLEX_TEMPLATE: &str = "container_spec_gcs_path";
pub const CLASSIC_TEMPLATE: &str = "template_gcs_path";
pub const TEMP_LOCATION: &str = "temp_location";
/// `google_dataflow_job`'s name for [`TEMP_LOCATION`].
pub const TEMP_GCS_LOCATION: &str = "temp_gcs_location";
pub const STAGING_LOCATION: &str = "staging_location";
pub const MIN_WORKERS: &str = "min_workers";
pub const NUM_WORKERS: &str = "num_workers";
pub const MAX_WORKERS: &str = "max_workers";
pub const UTILIZATION_HINT: &str = "worker_utilization_hint";
pub const STREAMING_ENGINE: &str = "enable_streaming_engine";
pub const SUBNETWORK: &str = "subnetwork";
pub const ZONE: &str = "zone";
pub const WORKER_ZONE: &str = "worker_zone";
pub const WORKER_REGION: &str = "worker_region";
pub const SECRETS_VERSION: &str = "parameters_wo_version";

/// The alias of `ip_configuration` whose `true` means private addresses.
pub const NO_PUBLIC_IPS: &str = "no_use_public_ips";

/// The most workers depends on the job and on the project's quota, so only the API's integer type limits it here.
const WORKERS: Form = Form::Count { min: 1, max: i32::MAX as u64 };

const fn field(name: &'static str, form: Form, description: &'static str) -> Field {
    Field {
        name,
        description,
        form,
        impact: Impact::Relaunch,
        environment: None,
        in_flight: None,
        aliases: &[],
        reported_at: &[],
        flex_only: false,
    }
}

impl Field {
    const fn sent_as(mut self, key: &'static str, aliases: &'static [&'static str]) -> Self {
        self.environment = Some(key);
        self.aliases = aliases;
        self
    }

    const fn in_flight(mut self, key: &'static str, mask: &'static str, default: Option<&'static str>) -> Self {
        self.impact = Impact::InFlight;
        self.in_flight = Some(InFlight { key, mask, default });
        self
    }

    const fn reported_at(mut self, pointers: &'static [&'static str]) -> Self {
        self.reported_at = pointers;
        self
    }

    const fn fresh(mut self) -> Self {
        self.impact = Impact::Fresh;
        self
    }

    const fn flex_only(mut self) -> Self {
        self.flex_only = true;
        self
    }

    /// Whether no launch request can carry it, so that it is set after each launch.
    pub fn is_in_flight_only(&self) -> bool {
        self.in_flight.is_some() && self.environment.is_none()
    }

    /// Reads a value that was given under one of the field's aliases.
    pub fn read_alias(&self, alias: &str, text: &str) -> Result<Option<String>, Rejection> {
        match forms::boolean(text) {
            Ok(private) if alias == NO_PUBLIC_IPS => self.form.read(&(!private).to_string()),
            // A flag of Python's is on by being present.
            _ if alias == NO_PUBLIC_IPS && text.trim().is_empty() => self.form.read("false"),
            _ => self.form.read(text),
        }
    }
}

pub static FIELDS: &[Field] = &[
    field(NAME, Form::JobName, "The job's name, unique among the active jobs of its project and region.").fresh(),
    field(FLEX_TEMPLATE, Form::Object, "The `gs://` path of a Flex template's spec. Set this or `template_gcs_path`."),
    field(
        CLASSIC_TEMPLATE,
        Form::Object,
        "The `gs://` path of a classic template. Set this or `container_spec_gcs_path`.",
    ),
    field(TEMP_LOCATION, Form::Folder, "The `gs://` folder for temporary files.")
        .sent_as("tempLocation", &["tempLocation", "temp_location"]),
    field(STAGING_LOCATION, Form::Folder, "The `gs://` folder for staged files.")
        .sent_as("stagingLocation", &["stagingLocation", "staging_location"])
        .flex_only(),
    field(NUM_WORKERS, WORKERS, "The number of workers that the job starts with.")
        .sent_as("numWorkers", &["numWorkers", "num_workers"]),
    field(MAX_WORKERS, WORKERS, "The most workers that autoscaling may use.")
        .sent_as("maxWorkers", &["maxNumWorkers", "max_num_workers"])
        .reported_at(&["/workerPools/0/autoscalingSettings/maxNumWorkers"])
        .in_flight("maxNumWorkers", "max_num_workers", Some("100")),
    field(MIN_WORKERS, WORKERS, "The fewest workers that autoscaling may use.").in_flight(
        "minNumWorkers",
        "min_num_workers",
        Some("1"),
    ),
    field(
        UTILIZATION_HINT,
        Form::Fraction { min: 0.1, max: 0.9 },
        "The CPU use that autoscaling aims for, from 0.1 to 0.9.",
    )
    .in_flight("workerUtilizationHint", "worker_utilization_hint", Some("0.8")),
    field(
        "latency_tier",
        Form::Choice(&[&["low-latency", "low"], &["medium-latency", "medium"], &["high-latency", "high"]]),
        "The backlog that autoscaling tolerates: `low-latency`, `medium-latency` or `high-latency`.",
    )
    .in_flight("latencyTier", "latency_tier", Some("low-latency")),
    field(
        "autoscaling_algorithm",
        Form::Choice(&[
            &["AUTOSCALING_ALGORITHM_BASIC", "BASIC", "THROUGHPUT_BASED"],
            &["AUTOSCALING_ALGORITHM_NONE", "NONE"],
            &["", "AUTOSCALING_ALGORITHM_UNKNOWN"],
        ]),
        "`THROUGHPUT_BASED` or `NONE`, in Beam's spelling or the API's.",
    )
    .sent_as("autoscalingAlgorithm", &["autoscalingAlgorithm", "autoscaling_algorithm"])
    .flex_only(),
    field("machine_type", Form::Lowercase, "The workers' machine type.")
        .sent_as("machineType", &["workerMachineType", "machine_type", "worker_machine_type", "machineType"])
        .reported_at(&["/workerPools/0/machineType"]),
    field("launcher_machine_type", Form::Lowercase, "The machine type of the VM that launches the template.")
        .sent_as("launcherMachineType", &["launcherMachineType", "launcher_machine_type"])
        .flex_only(),
    field("disk_size_gb", Form::Count { min: 1, max: 65536 }, "The size of each worker's disk.")
        .sent_as("diskSizeGb", &["diskSizeGb", "disk_size_gb"])
        .reported_at(&["/workerPools/0/diskSizeGb"]),
    field("sdk_container_image", Form::Text, "The container image that workers run.")
        .sent_as("sdkContainerImage", &["sdkContainerImage", "sdk_container_image"])
        .flex_only(),
    field("service_account_email", Form::Lowercase, "The service account that workers run as.")
        .sent_as("serviceAccountEmail", &["serviceAccount", "service_account_email", "serviceAccountEmail"])
        .reported_at(&["/serviceAccountEmail"]),
    field("network", Form::Link(Resource::Network), "The workers' network, by name or link.")
        .sent_as("network", &["network"])
        .reported_at(&["/workerPools/0/network"]),
    field(
        SUBNETWORK,
        Form::Link(Resource::Subnetwork),
        "The workers' subnetwork: a name, `regions/REGION/subnetworks/NAME`, or a link.",
    )
    .sent_as("subnetwork", &["subnetwork"])
    .reported_at(&["/workerPools/0/subnetwork"]),
    field(
        "ip_configuration",
        Form::Choice(&[
            &["WORKER_IP_PRIVATE", "PRIVATE", "false"],
            &["WORKER_IP_PUBLIC", "PUBLIC", "true"],
            &["", "WORKER_IP_UNSPECIFIED"],
        ]),
        "`WORKER_IP_PRIVATE` or `WORKER_IP_PUBLIC`.",
    )
    .sent_as("ipConfiguration", &["usePublicIps", "use_public_ips", NO_PUBLIC_IPS, "ipConfiguration"])
    .reported_at(&["/workerPools/0/ipConfiguration"]),
    field(ZONE, Form::Zone, "The workers' zone. `worker_zone` is the newer name.").sent_as("zone", &["zone"]).fresh(),
    field(WORKER_ZONE, Form::Zone, "The workers' zone, which may lie outside `region`.")
        .sent_as("workerZone", &["workerZone", "worker_zone"])
        .reported_at(&["/workerZone"])
        .fresh(),
    field(WORKER_REGION, Form::Region, "The workers' region, when it differs from `region`.")
        .sent_as("workerRegion", &["workerRegion", "worker_region"])
        .reported_at(&["/workerRegion"])
        .fresh(),
    field("kms_key_name", Form::Text, "The Cloud KMS key that encrypts the job's data.")
        .sent_as("kmsKeyName", &["dataflowKmsKey", "dataflow_kms_key", "kmsKeyName"])
        .reported_at(&["/serviceKmsKeyName"])
        .fresh(),
    field(
        STREAMING_ENGINE,
        Form::Boolean,
        "Whether the job uses Streaming Engine. Unset, it is turned on when an automated replacement, at-least-once \
         mode or an in-flight setting needs it.",
    )
    .sent_as("enableStreamingEngine", &["enableStreamingEngine", "enable_streaming_engine"])
    .fresh(),
    field(SECRETS_VERSION, Form::Text, "Change this to roll out new values of `parameters_wo`."),
];

pub fn named(name: &str) -> Option<&'static Field> {
    FIELDS.iter().find(|field| field.name == name)
}

/// The field that a key of `parameters` stands for.
pub fn aliased(key: &str) -> Option<&'static Field> {
    FIELDS.iter().find(|field| field.aliases.contains(&key))
}

pub fn in_flight() -> impl Iterator<Item = (&'static Field, &'static InFlight)> {
    FIELDS.iter().filter_map(|field| Some((field, field.in_flight.as_ref()?)))
}
