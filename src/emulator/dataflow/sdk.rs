//! The Beam SDK that built a pipeline.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sdk {
    Java,
    Python,
    Go,
}

impl Sdk {
    /// A Flex spec names its language, and a classic template its SDK. A YAML pipeline is run by the Python SDK.
    pub fn of_template(file: &Value) -> Self {
        let name = file["environment"]["userAgent"]["name"].as_str().unwrap_or_default();
        match file["sdkInfo"]["language"].as_str() {
            Some("PYTHON" | "YAML") => Self::Python,
            Some("GO") => Self::Go,
            _ if name.contains("Python") => Self::Python,
            _ if name.ends_with(" Go") => Self::Go,
            _ => Self::Java,
        }
    }

    pub fn language(self) -> String {
        format!("{self:?}").to_uppercase()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Java => "Apache Beam SDK for Java",
            Self::Python => "Apache Beam Python 3.12 SDK",
            Self::Go => "Apache Beam SDK for Go",
        }
    }

    /// What the SDK adds to every job's experiments.
    pub fn experiments(self) -> &'static [&'static str] {
        match self {
            Self::Java => &[],
            Self::Python => &["beam_fn_api", "use_runner_v2", "use_unified_worker"],
            Self::Go => &["beam_fn_api", "use_portable_job_submission", "use_runner_v2", "use_unified_worker"],
        }
    }

    /// A list as the SDK prints it.
    pub fn show_list(self, items: &[&str]) -> String {
        match self {
            Self::Java => format!("[{}]", items.join(", ")),
            Self::Python => {
                format!("[{}]", items.iter().map(|item| format!("'{item}'")).collect::<Vec<_>>().join(", "))
            }
            Self::Go => items.join(","),
        }
    }
}
