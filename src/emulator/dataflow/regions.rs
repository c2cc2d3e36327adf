//! Which regions exist.

use crate::emulator::cloud::Cloud;

pub const DEFAULT: &str = "us-central1";

const REAL: &str = "africa-south1 asia-east1 asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1 \
    asia-south2 asia-southeast1 asia-southeast2 australia-southeast1 australia-southeast2 europe-central2 \
    europe-north1 europe-north2 europe-southwest1 europe-west1 europe-west2 europe-west3 europe-west4 europe-west6 \
    europe-west8 europe-west9 europe-west10 europe-west12 me-central1 me-central2 me-west1 northamerica-northeast1 \
    northamerica-northeast2 northamerica-south1 southamerica-east1 southamerica-west1 us-east1 us-east4 us-east5 \
    us-south1 us-west1 us-west2 us-west3 us-west4";

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub project: &'a str,
    pub region: &'a str,
}

impl Cloud {
    /// The service does not refuse an invented region: such a request reaches us-central1's jobs.
    pub fn region_reached<'a>(&self, location: &'a str) -> &'a str {
        let mut others = REAL.split(' ').chain(self.config.extra_regions.iter().map(String::as_str));
        if location != DEFAULT && others.any(|region| region == location) { location } else { DEFAULT }
    }
}
