//! Lists a project's running jobs for `terraform query`.

use super::{JobResource, Stored};
use crate::pipeline::state::record::Record;
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::{forms, region};
use crate::plugin::schema::Schema;
use crate::plugin::value::Object;
use crate::plugin::{Diagnostics, Listed};
use crate::provider::declare::{Text, block, optional};
use crate::provider::report::{OrReport, parse};
use crate::rollout::adopt;

pub fn schema() -> Schema {
    let filters = [
        optional("project", Text, "The project to search. Unset, the provider's."),
        optional("region", Text, "The region to search. Unset, all of them."),
        optional("name_prefix", Text, "Only jobs whose names start with this."),
    ];
    Schema { version: 0, block: block("Finds a project's running streaming jobs, for `terraform query`.", filters, []) }
}

pub struct Filter {
    project: Option<String>,
    region: Option<String>,
    name_prefix: String,
}

impl Filter {
    pub fn read(reader: &mut Reader) -> Self {
        Self {
            project: reader.parsed("project", forms::project),
            region: reader.parsed("region", region::region),
            name_prefix: reader.text("name_prefix").unwrap_or_default().to_lowercase(),
        }
    }
}

impl JobResource {
    pub(super) async fn list_jobs(
        &self,
        diags: &mut Diagnostics,
        config: &Object,
        in_full: bool,
        limit: usize,
    ) -> Option<Vec<Listed>> {
        let Filter { project, region, name_prefix } = parse(diags, config, Filter::read)?;
        let cloud = self.context.cloud().or_report(diags)?;
        let project = self.context.project(project).or_report(diags)?.as_option()?;
        region.iter().try_for_each(|region| self.context.check_region(region)).or_report(diags)?;
        let mut found = adopt::running_jobs(cloud, &project, region.as_deref()).await.or_report(diags)?;
        found.retain(|(_, job)| job.name.starts_with(&name_prefix));
        found.truncate(limit);
        let records = match in_full {
            true => adopt::adopt_all(cloud, found).await.or_report(diags)?,
            false => found.into_iter().map(|(location, job)| adopt::sketch(location, &job)).collect(),
        };
        let listed = |record: Record| Listed {
            display_name: format!(
                "{} in {} ({})",
                record.job.name,
                record.region,
                record.job.id.as_deref().unwrap_or_default()
            ),
            state: self.imported_state(&mut Stored::new(record)),
        };
        Some(records.into_iter().map(listed).collect())
    }
}
