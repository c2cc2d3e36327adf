//! The pure layer, and the provider functions that stand on it.

#[cfg(unix)]
mod functions;
#[cfg(unix)]
#[path = "../support/mod.rs"]
mod support;
