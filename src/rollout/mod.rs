//! Carries out an action and observes jobs. It knows nothing of Terraform.

pub mod adopt;
mod apply;
mod cloud;
mod destroy;
mod drift;
mod failure;
mod finish;
mod fleet;
pub mod inspect;
mod gates;
pub mod jobs;
mod launch;
mod lineage;
pub mod preflight;
mod refresh;
mod release;
mod replay;
mod rollback;
mod run;
mod scaling;
mod shared;
pub mod snapshot;
mod stop;
mod survey;
mod takeover;
pub mod templates;
mod waiter;
mod words;

pub use apply::{create, update};
pub use cloud::Cloud;
pub use destroy::destroy;
pub use failure::{Cause, Failure, Result};
pub use refresh::{Refreshed, refresh};
pub use run::Outcome;
pub use waiter::{Pace, Waiter};
