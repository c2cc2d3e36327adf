//! The Google client, against scripted answers, the emulator, and servers on loopback.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod compressed;
mod credentials;
mod emulated;
mod endpoints;
mod environment;
mod escaping;
mod isolated;
mod lapses;
mod limits;
mod network;
mod retries;
mod script;
mod server;
mod stand_in;
// Other systems take their trusted roots from a keychain, to which a test cannot add.
#[cfg(target_os = "linux")]
mod tls;
