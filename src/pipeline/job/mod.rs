//! The settings and labels that one job is launched with.

pub mod fields;
pub mod labels;
pub mod metadata_table;
pub mod mode;
pub mod settings;
pub mod size;
pub mod source;
