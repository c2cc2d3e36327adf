//! How a change will reach production.

pub mod action;
pub mod adoption;
pub mod cautions;
pub mod change_stream;
pub mod changes;
mod differences;
pub mod planner;
pub mod source;
pub mod steps;
pub mod summary;
