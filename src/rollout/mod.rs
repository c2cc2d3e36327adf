//! Carries out an action and observes jobs. It knows nothing of Terraform.

pub mod adopt;
mod apply;
mod blue_green;
mod cache;
mod cloud;
mod destroy;
mod drift;
mod failure;
mod finish;
mod gates;
mod handover;
mod in_flight;
pub mod inspect;
mod launch;
mod lineage;
mod messages;
pub mod preflight;
pub mod read;
mod refresh;
mod release;
mod replay;
mod rollback;
mod run;
pub mod snapshot;
mod stop;
mod survey;
mod takeover;
mod waiter;

pub use apply::{create, update};
pub use cloud::Cloud;
pub use destroy::destroy;
pub use failure::{Cause, Failure, Result};
pub use refresh::{Refreshed, refresh};
pub use run::Outcome;
pub use survey::location;
pub use waiter::{Pace, Waiter};
