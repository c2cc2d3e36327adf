//! What runs, and what is remembered of it between runs.

pub mod findings;
pub mod job;
pub mod ownership;
pub mod readback;
pub mod record;
pub mod situation;
