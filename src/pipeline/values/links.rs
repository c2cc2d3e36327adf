//! Links to networks and subnetworks, which may leave out the job's own project and region.

/// Where a job's workers run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub project: &'a str,
    pub region: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Network,
    Subnetwork,
}

/// The path from `projects/` on of what `link` names for a job at `place`.
pub fn full_path(resource: Resource, link: &str, place: Place) -> String {
    let Place { project, region } = place;
    if let Some((_, path)) = format!("/{link}").split_once("/projects/") {
        return format!("projects/{path}");
    }
    let link = link.trim_start_matches('/');
    match resource {
        _ if link.contains('/') => format!("projects/{project}/{link}"),
        Resource::Network => format!("projects/{project}/global/networks/{link}"),
        Resource::Subnetwork => format!("projects/{project}/regions/{region}/subnetworks/{link}"),
    }
}

/// The project or region that one of `links` names. `collection` is `projects` or `regions`.
pub fn named_in<'a>(links: [&'a str; 2], collection: &str) -> Option<&'a str> {
    links.into_iter().find_map(|link| link.split('/').skip_while(|step| *step != collection).nth(1))
}
