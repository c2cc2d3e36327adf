//! The real CLI, with a scripted server in place of one of the emulator's services.

use std::sync::LazyLock;

use axum::response::Response;
use terraform_provider_dataflow::google::Service;
use tokio::runtime::Runtime;

use crate::endpoints::redirect;
use crate::server::{Seen, Server};
use crate::support::World;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn start(answer: fn(&Seen, usize) -> Response) -> Server {
    RUNTIME.block_on(Server::start(answer))
}

pub fn standing_in_for(service: Service, answer: fn(&Seen, usize) -> Response) -> (World, Server) {
    let (world, server) = (World::new(), start(answer));
    redirect(&world, service, &server.url(service.version_path()));
    (world, server)
}
