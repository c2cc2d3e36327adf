//! An emulator on a loopback port, for as long as a test holds it.

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::sync::LazyLock;

use terraform_provider_dataflow::emulator::{Emulator, Server, Settings};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

pub struct Served {
    pub address: SocketAddr,
    emulator: Emulator,
    task: AbortHandle,
}

impl Served {
    pub fn start(settings: Settings) -> Self {
        let emulator = Emulator::new(settings);
        let server = RUNTIME.block_on(Server::bind(emulator.clone(), (Ipv4Addr::LOCALHOST, 0).into())).unwrap();
        Self { address: server.address(), emulator, task: RUNTIME.spawn(server.run()).abort_handle() }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}

impl Deref for Served {
    type Target = Emulator;

    fn deref(&self) -> &Emulator {
        &self.emulator
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.task.abort();
    }
}
