//! What runs, and what is remembered of it between runs.

pub mod findings;
pub mod readback;
pub mod record;
