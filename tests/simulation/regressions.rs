//! Short histories that once broke a promise.
