//! Single reads of the service, allowing for the ways in which its answers mislead.

pub mod censor;
pub mod errors;
pub mod jobs;
pub mod metrics;
pub mod origin;
pub mod templates;
