//! The plugin layer on its own: the real executable on its socket, and a test provider under the real CLI.
#![cfg(unix)]

mod calls;
mod cli;
mod commands;
mod docs;
mod grpc;
mod lifecycle;
mod process;
mod toy;
