//! How a change will reach production.

mod differences;
pub mod planner;
pub mod summary;
