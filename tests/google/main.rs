//! The Google client, against scripted answers, the emulator, and servers on loopback.

mod answers;
mod credentials;
mod emulated;
mod escaping;
mod isolated;
mod lapses;
mod network;
mod retries;
mod script;
mod server;
// Other systems take their trusted roots from a keychain, to which a test cannot add.
#[cfg(target_os = "linux")]
mod tls;
