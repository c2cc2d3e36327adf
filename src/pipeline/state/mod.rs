//! What runs, and what is remembered of it between runs.

pub mod readback;
pub mod record;
