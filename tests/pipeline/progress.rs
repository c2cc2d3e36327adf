//! A rollout's decisions, from jobs that are written out by hand.

mod courses;
mod recovery;
mod steps;
