//! Takes one service away from a world's emulator.

use terraform_provider_dataflow::google::Service;

use crate::support::World;

/// `DATAFLOW_EMULATOR_HOST` would override the endpoint, so each of the others is named too.
pub fn redirect(world: &World, service: Service, endpoint: &str) {
    world.unset_env("DATAFLOW_EMULATOR_HOST");
    world.set_env("GOOGLE_OAUTH_ACCESS_TOKEN", "emulator-token");
    for each in Service::ALL {
        let url = if each == service { endpoint.to_owned() } else { world.emulator.url(each.version_path()) };
        world.set_env(&format!("GOOGLE_{}_CUSTOM_ENDPOINT", each.name().to_uppercase()), url);
    }
}
