//! What a configuration asks for, and what is wrong with it.

pub mod controls;
pub mod experiments;
mod metadata;
mod pipeline_options;
pub mod spec;
pub mod template;
