//! Single values as people type and read them.

pub mod duration;
pub mod forms;
pub mod input;
pub mod links;
pub mod problem;
pub mod region;
pub mod rejection;
pub mod secrets;
pub mod time;
