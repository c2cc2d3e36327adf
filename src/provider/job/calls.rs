//! Answers the plugin's calls about the job resource.

use async_trait::async_trait;

use super::{JobResource, import, list, schema};
use crate::pipeline::config::controls::{Deletion, OnDrainTimeout};
use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::job::fields;
use crate::pipeline::plan::{cautions, change_stream};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::{forms, region};
use crate::plugin::schema::Schema;
use crate::plugin::value::Object;
use crate::plugin::{AttributePath, Diagnostics, IdentityAttribute, Listed, Private, Resource};
use crate::provider::report::{OrReport, parse, report};
use crate::provider::values::{self, text};

#[async_trait]
impl Resource for JobResource {
    fn schema(&self) -> Schema {
        schema::schema()
    }

    async fn validate(&self, diags: &mut Diagnostics, config: Object) {
        report(diags, Spec::read(&values::arguments(&config)).1);
    }

    async fn read(&self, diags: &mut Diagnostics, state: Object, private: Private) -> Option<(Object, Private)> {
        self.refresh(diags, state, private).await
    }

    async fn plan_create(&self, diags: &mut Diagnostics, config: Object) -> Option<(Object, Private)> {
        Some((self.plan_new(diags, config).await?, Private::Null))
    }

    async fn plan_update(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private, Vec<AttributePath>)> {
        let mut stored = self.located(&prior, private).await.or_report(diags)?;
        let project = stored.record.project.clone();
        let warnings = self.verify(&mut stored.record, config.clone()).await.or_report(diags)?;
        report(diags, warnings);
        let (planned, replace) = self.plan_change(diags, &prior, config, &stored).await?;
        // The plan keeps the project as state spells it, so the apply's record must too.
        stored.record.project = project;
        Some((planned, stored.private(), replace))
    }

    async fn plan_destroy(&self, diags: &mut Diagnostics, prior: Object, private: Private) -> Option<Private> {
        let spec = self.interpret_state(&prior);
        let name = spec.settings.name();
        let cancel =
            |cause: &str| Problem::warning("", format!("Destroying {name} can lose data in flight")).cause(cause);
        let problem = match spec.controls.deletion {
            Deletion::Prevent => Some(cautions::prevented(name)),
            Deletion::Cancel => Some(cancel("`on_delete` is `cancel`, so the job is not drained.")),
            Deletion::Drain if spec.controls.on_drain_timeout == OnDrainTimeout::Cancel => {
                Some(cancel("`on_drain_timeout` is `cancel`, so a drain that outlasts the timeout is cancelled."))
            }
            Deletion::Drain | Deletion::Abandon => None,
        };
        report(diags, problem);
        if let Ok(stored) = self.stored(&prior, private.clone())
            && spec.controls.deletion != Deletion::Abandon
        {
            report(diags, change_stream::of_destroy(&stored.record, &spec));
            report(diags, self.instances.note_destroy(&stored.record, &spec));
        }
        diags.errors.is_empty().then_some(private)
    }

    async fn create(
        &self,
        diags: &mut Diagnostics,
        planned: Object,
        config: Object,
        _: Private,
    ) -> Option<(Object, Private)> {
        self.launch(diags, self.with_risks(planned), config).await
    }

    async fn update(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        planned: Object,
        config: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        self.change(diags, prior, planned, config, private).await
    }

    async fn destroy(&self, diags: &mut Diagnostics, prior: Object, private: Private) -> Option<(Object, Private)> {
        self.stop(diags, prior, private).await
    }

    async fn import(&self, diags: &mut Diagnostics, id: String) -> Option<(Object, Private)> {
        self.import_by_id(&id).await.or_report(diags)
    }

    fn write_only_attributes(&self) -> &'static [&'static str] {
        &[SECRET_PARAMETERS]
    }

    fn move_state(
        &self,
        diags: &mut Diagnostics,
        source_type: &str,
        _: i64,
        source: Object,
    ) -> Option<(Object, Private)> {
        self.moved(source_type, source).or_report(diags)
    }

    fn identity_schema(&self) -> &'static [IdentityAttribute] {
        import::IDENTITY
    }

    fn identity(&self, state: &Object) -> Option<Object> {
        let project = forms::project(text(state, "project")?).ok()?;
        let region = region::region(text(state, "region")?).ok()?;
        Some(import::identity(crate::google::Location { project, region }, text(state, fields::NAME)?))
    }

    async fn import_identity(&self, diags: &mut Diagnostics, identity: Object) -> Option<(Object, Private)> {
        let [project, region, name] = ["project", "region", "name"].map(|part| text(&identity, part));
        self.import_job(project, region, name.unwrap_or_default()).await.or_report(diags)
    }

    fn list_schema(&self) -> Option<Schema> {
        Some(list::schema())
    }

    async fn validate_list(&self, diags: &mut Diagnostics, config: Object) {
        parse(diags, &config, list::Filter::read);
    }

    async fn list(&self, diags: &mut Diagnostics, config: Object, in_full: bool, limit: usize) -> Vec<Listed> {
        self.list_jobs(diags, &config, in_full, limit).await.unwrap_or_default()
    }
}
