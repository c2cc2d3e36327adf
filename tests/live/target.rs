//! Where a run happens, and the names of everything that it makes.

use regex::Regex;

use crate::Outcome;
use crate::support::{Kind, Value, json};

/// The provider would read these and the survey would not, and the two must act as one identity.
const OTHER_CREDENTIALS: [&str; 5] = [
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
];

#[derive(Clone, Debug)]
pub struct Target {
    pub project: String,
    pub region: String,
    pub bucket: String,
    pub subnetwork: Option<String>,
    pub service_account: Option<String>,
    pub emulator_host: Option<String>,
    /// Begins the name of each job, topic, subscription and object of this run.
    pub run: String,
    /// The run is an earlier one, which was killed before it could clean up.
    pub only_cleans_up: bool,
}

impl Target {
    pub fn read(environment: impl Fn(&str) -> Option<String>) -> Outcome<Self> {
        let variable = |name: &str| Some(environment(name)?.trim().to_owned()).filter(|value| !value.is_empty());
        let checked = |name: &str, pattern: &str, expected: &str| {
            let Some(value) = variable(name) else { return Ok(None) };
            let found = Regex::new(pattern).unwrap().captures(&value).map(|found| found[1].to_owned());
            found.map(Some).ok_or_else(|| format!("{name} must be {expected}."))
        };
        if let Some(name) = OTHER_CREDENTIALS.into_iter().find(|name| variable(name).is_some()) {
            return Err(format!("Unset {name}. This run uses application default credentials."));
        }
        let project = checked("DATAFLOW_ACC_PROJECT", "^(?:projects/)?([a-z][-a-z0-9.:]+)$", "a project's id")?;
        let bucket =
            checked("DATAFLOW_ACC_BUCKET", "^(?:gs://)?([-a-z0-9._]{3,})/?$", "a bucket's name, with no folder")?;
        let region = checked("DATAFLOW_ACC_REGION", "^([a-z]+-[a-z]+[0-9]+)$", "a region, such as europe-west1")?;
        let earlier = checked("DATAFLOW_ACC_CLEAN_UP", "^(tf-acc-[0-9a-f]{8})$", "the whole name of a run")?;
        let (Some(project), Some(bucket)) = (project, bucket) else {
            return Err("Set DATAFLOW_ACC_PROJECT and DATAFLOW_ACC_BUCKET. See docs/guides/acceptance.md.".to_owned());
        };
        Ok(Self {
            project,
            bucket,
            region: region.unwrap_or_else(|| "us-central1".to_owned()),
            subnetwork: variable("DATAFLOW_ACC_SUBNETWORK"),
            service_account: variable("DATAFLOW_ACC_SERVICE_ACCOUNT"),
            emulator_host: variable("DATAFLOW_EMULATOR_HOST"),
            only_cleans_up: earlier.is_some(),
            run: earlier.unwrap_or_else(|| format!("tf-acc-{:08x}", fastrand::u32(..))),
        })
    }

    pub fn name(&self, ending: &str) -> String {
        format!("{}-{ending}", self.run)
    }

    /// The topic that the subscription belongs to, and the one that classic jobs write. Nothing is published.
    pub fn topics(&self) -> [String; 2] {
        ["in", "out"].map(|ending| format!("projects/{}/topics/{}", self.project, self.name(ending)))
    }

    pub fn subscription(&self) -> String {
        format!("projects/{}/subscriptions/{}", self.project, self.name("in"))
    }

    pub fn folder(&self, name: &str) -> String {
        format!("gs://{}/{}/{name}", self.bucket, self.run)
    }

    pub fn template(&self, kind: Kind) -> String {
        let name = match kind {
            Kind::Flex => "flex/Cloud_PubSub_to_GCS_Text_Flex",
            Kind::Classic => "Cloud_PubSub_to_Cloud_PubSub",
        };
        format!("gs://dataflow-templates-{}/latest/{name}", self.region)
    }

    pub fn parameters(&self, kind: Kind) -> Value {
        match kind {
            Kind::Flex => json!({ "inputSubscription": self.subscription(), "outputDirectory": self.folder("out/") }),
            Kind::Classic => json!({ "inputSubscription": self.subscription(), "outputTopic": self.topics()[1] }),
        }
    }
}
