//! Answers that the resources of one plan share.

pub mod limits;
mod prefetch;
pub mod region;
pub mod templates;
mod ttl;
