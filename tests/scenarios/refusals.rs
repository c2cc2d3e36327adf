//! What a plan refuses, what it leaves to the service, and which spellings name the same thing.

mod accepted;
mod attribution;
mod links;
mod options;
mod regions;
mod unworkable;
