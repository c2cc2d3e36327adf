//! What a rollout does next.

pub mod gates;
pub mod request;
