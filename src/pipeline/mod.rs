//! What a pipeline is and how a change reaches it. Pure: no I/O, clock or `async`.

pub mod controls;
pub mod duration;
pub mod experiments;
pub mod fields;
pub mod forms;
pub mod gates;
pub mod input;
pub mod planner;
pub mod problem;
pub mod readback;
pub mod record;
pub mod region;
pub mod request;
pub mod secrets;
pub mod settings;
pub mod spec;
pub mod stamp;
pub mod summary;
pub mod template;
pub mod time;
