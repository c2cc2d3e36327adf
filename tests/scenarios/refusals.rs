//! What a plan refuses, and what it leaves to the service.
