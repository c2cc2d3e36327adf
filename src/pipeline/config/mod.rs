//! What a configuration asks for, and what is wrong with it.

pub mod controls;
pub mod engine;
pub mod experiments;
pub mod spec;
pub mod template;
