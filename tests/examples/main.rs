//! Everything under `examples/`, used as its README says.

#[path = "../support/mod.rs"]
mod support;

mod blue_green;
mod drift_check;
mod folders;
mod modules;
mod policy;
mod sql;
mod sql_variables;
mod validity;
