//! What a plan refuses, what it leaves to the service, and which spellings name the same thing.

mod links;
