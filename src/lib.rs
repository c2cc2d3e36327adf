//! A Terraform and OpenTofu provider for Dataflow streaming jobs. `docs/guides/architecture.md` maps the layers.

pub mod emulator;
pub mod google;
pub mod install;
pub mod pipeline;
pub mod plugin;
pub mod provider;
pub mod rollout;
