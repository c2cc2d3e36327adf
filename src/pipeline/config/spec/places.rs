//! The checks of where a launch would run, which need the provider's settings.

use super::Spec;
use crate::pipeline::job::fields;
use crate::pipeline::job::settings::Settings;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::region;

impl Settings {
    /// The region that each argument puts the workers in.
    pub fn worker_regions(&self) -> Vec<(&'static str, String)> {
        let settings = self.in_effect();
        let region_of = |name| settings.get(name).map(|value| region::of_zone(value).unwrap_or(value).to_owned());
        let arguments = [fields::WORKER_ZONE, fields::ZONE, fields::WORKER_REGION];
        arguments.into_iter().filter_map(|name| Some((name, region_of(name)?))).collect()
    }
}

impl Spec {
    /// What is wrong with a launch in `job_region`, if that is known. `extra` are more regions that exist.
    pub fn check_places(&self, job_region: Option<&str>, extra: &[String]) -> Vec<Problem> {
        let workers = self.settings.worker_regions();
        let places = workers.iter().map(|(at, region)| (*at, region.as_str()));
        let places = job_region.map(|region| ("region", region)).into_iter().chain(places);
        let unknown: Vec<Problem> =
            places.filter_map(|(at, region)| region::check_exists(at, region, extra).err()).collect();
        match (workers.first(), job_region) {
            (Some((at, theirs)), Some(ours)) if unknown.is_empty() && theirs != ours => vec![
                Problem::warning(*at, "Workers would run outside the job's region")
                    .cause(format!(
                        "The job is in {ours}, and `{at}` puts its workers in {theirs}. Dataflow does not support \
                         that for Beam 2.44 and later."
                    ))
                    .fix(format!("Remove `{at}`, or run the job in {theirs}.")),
            ],
            _ => unknown,
        }
    }
}
