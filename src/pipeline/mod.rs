//! What a pipeline is and how a change reaches it. Pure: no I/O, clock or `async`.
