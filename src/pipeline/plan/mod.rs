//! How a change will reach production.

pub mod action;
pub mod adoption;
pub mod cautions;
pub mod change_stream;
pub mod changes;
mod differences;
pub mod losses;
pub mod planner;
pub mod risks;
pub mod source;
pub mod steps;
pub mod summary;
