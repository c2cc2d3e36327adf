//! Whether the digest in a job's labels stands for the configured settings.
//!
//! The digest hashes the settings as they were spelled at launch, and some edits since then have launched nothing.

use crate::pipeline::job::fields::{self, FIELDS, Field, Impact};
use crate::pipeline::job::labels::LaunchDigest;
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{MODE, Settings};
use crate::pipeline::state::readback::Readback;
use crate::pipeline::state::record::Record;
use crate::pipeline::values::forms::Form;
use crate::pipeline::values::links;

const COMPUTE_APIS: [&str; 2] =
    ["https://www.googleapis.com/compute/v1/", "https://compute.googleapis.com/compute/v1/"];

/// A setting's key, and the values that it may have had at launch. The configured one is first.
type Choice = (&'static str, Vec<Option<String>>);

/// The settings as the job was launched with them, if they are `wanted` but for such edits.
pub fn launched_as(digest: &LaunchDigest, wanted: &Settings, record: &Record, job: &Readback) -> Option<Settings> {
    let of_fields = FIELDS.iter().map(|field| (field.name, earlier_values(field, wanted, record, job)));
    // Stating the mode that a job has by default, or no longer stating it, launches nothing.
    let modes = vec![None, record.job.mode.map(Mode::name).map(str::to_owned)];
    let choices = of_fields.chain([(MODE, modes)]).map(|(key, earlier)| {
        let mut values = vec![wanted.get(key).map(str::to_owned)];
        for value in earlier {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        (key, values)
    });
    let choices: Vec<Choice> = choices.filter(|(_, values)| values.len() > 1).collect();
    let mut settings = wanted.clone();
    search(digest, &mut settings, &choices).then_some(settings)
}

fn search(digest: &LaunchDigest, settings: &mut Settings, choices: &[Choice]) -> bool {
    let Some(((key, values), rest)) = choices.split_first() else {
        // The settings that need a fresh job are all reported, so they are compared one by one.
        return LaunchDigest::of(settings, None, None).launch == digest.launch;
    };
    values.iter().any(|value| {
        settings.set_or_clear(key, value.as_deref());
        search(digest, settings, rest)
    })
}

fn earlier_values(field: &Field, wanted: &Settings, record: &Record, job: &Readback) -> Vec<Option<String>> {
    let reported = job.value(field.name).map(str::to_owned);
    let spellings = match (field.form, wanted.get(field.name)) {
        _ if field.name == fields::STREAMING_ENGINE => return vec![None, Some("true".into()), Some("false".into())],
        _ if field.impact == Impact::InFlight && !field.is_in_flight_only() => return vec![None, reported],
        (Form::Folder, Some(folder)) => {
            let bare = folder.trim_end_matches('/');
            vec![bare.to_owned(), format!("{bare}/")]
        }
        (Form::Link(resource), Some(link)) => {
            let path = links::full_path(resource, link, wanted.place(&record.project, &record.region));
            link_spellings(&path).chain(reported).collect()
        }
        _ => Vec::new(),
    };
    spellings.into_iter().map(Some).collect()
}

/// From the shortest to the longest. Whether the job is on that very network is for its description to say.
fn link_spellings(path: &str) -> impl Iterator<Item = String> {
    let endings = [path.rsplit('/').next(), path.splitn(3, '/').nth(2), Some(path)];
    endings.into_iter().flatten().map(str::to_owned).chain(COMPUTE_APIS.map(|api| format!("{api}{path}")))
}
