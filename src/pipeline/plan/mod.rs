//! How a change will reach production.

pub mod adoption;
mod differences;
pub mod planner;
pub mod summary;
