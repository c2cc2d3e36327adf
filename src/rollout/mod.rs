//! Carries out an action and observes jobs. It knows nothing of Terraform.

mod cloud;
mod failure;
mod fleet;
pub mod inspect;
pub mod jobs;
mod scaling;
mod shared;
pub mod snapshot;
pub mod templates;
mod waiter;

pub use cloud::Cloud;
pub use failure::{Cause, Failure, Result};
pub use waiter::{Pace, Waiter};
