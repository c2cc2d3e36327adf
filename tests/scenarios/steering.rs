//! A rollout that is aborted, resumed, rescaled or rolled back on its way.
