//! Observes jobs and runs a rollout's steps. It knows nothing of Terraform.

pub mod adopt;
mod apply;
mod cache;
mod cloud;
mod drift;
mod driver;
mod execute;
mod failure;
pub mod inspect;
mod messages;
mod observe;
mod operation;
pub mod preflight;
pub mod read;
mod refresh;
pub mod replay_check;
pub mod snapshot;
mod template_check;
mod waiter;

pub use apply::{create, destroy, update};
pub use cloud::Cloud;
pub use failure::{Cause, Failure, Outcome, Result};
pub use read::jobs::location;
pub use refresh::{Refreshed, refresh};
pub use waiter::{APPLY_AGAIN, Waiter};
