//! Answers the plugin's calls about the job resource.

use async_trait::async_trait;
use tf_provider::schema::Schema;
use tf_provider::value::ValueEmpty;
use tf_provider::{AttributePath, Diagnostics, Resource};

use super::{JobResource, import, list, schema};
use crate::pipeline::config::controls::Deletion;
use crate::pipeline::config::spec::{SECRET_PARAMETERS, Spec};
use crate::pipeline::job::fields;
use crate::pipeline::plan::summary;
use crate::pipeline::state::record::Trust;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::{forms, region};
use crate::plugin::value::Object;
use crate::plugin::{IdentityAttribute, Listed, ManagedResource, Private};
use crate::provider::report::{OrReport, parse, report};
use crate::provider::values::{self, text};

#[async_trait]
impl Resource for JobResource {
    type State<'a> = Object;
    type PrivateState<'a> = Private;
    type ProviderMetaState<'a> = ValueEmpty;

    fn schema(&self, _: &mut Diagnostics) -> Option<Schema> {
        Some(schema::schema())
    }

    async fn validate<'a>(&self, diags: &mut Diagnostics, config: Object) -> Option<()> {
        report(diags, Spec::read(&values::arguments(&config)).1);
        diags.errors.is_empty().then_some(())
    }

    async fn read<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Object,
        private: Private,
        _: ValueEmpty,
    ) -> Option<(Object, Private)> {
        self.refresh(diags, state, private).await
    }

    async fn plan_create<'a>(
        &self,
        diags: &mut Diagnostics,
        _: Object,
        config: Object,
        _: ValueEmpty,
    ) -> Option<(Object, Private)> {
        Some((self.plan_new(diags, config).await?, Private::Null))
    }

    async fn plan_update<'a>(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        _: Object,
        config: Object,
        private: Private,
        _: ValueEmpty,
    ) -> Option<(Object, Private, Vec<AttributePath>)> {
        let stored = self.located(&prior, private).await.or_report(diags)?;
        if stored.record.trust != Trust::Exact {
            report(diags, import::incomplete_configuration(&stored.record, &self.interpret(config.clone()).1));
        }
        let (planned, replace) = self.plan_change(diags, &prior, config, &stored).await?;
        Some((planned, stored.private(), replace))
    }

    async fn plan_destroy<'a>(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        private: Private,
        _: ValueEmpty,
    ) -> Option<Private> {
        let spec = self.interpret_state(&prior);
        let name = spec.settings.name();
        let cancel =
            |cause: &str| Problem::warning("", format!("Destroying {name} can lose data in flight")).cause(cause);
        let problem = match spec.controls.deletion {
            Deletion::Prevent => Some(summary::prevented(name)),
            Deletion::Cancel => Some(cancel("`on_delete` is `cancel`, so the job is not drained.")),
            Deletion::Drain if spec.controls.cancel_late_drain => {
                Some(cancel("`on_drain_timeout` is `cancel`, so a drain that outlasts the timeout is cancelled."))
            }
            Deletion::Drain | Deletion::Abandon => None,
        };
        report(diags, problem);
        diags.errors.is_empty().then_some(private)
    }

    async fn create<'a>(
        &self,
        diags: &mut Diagnostics,
        planned: Object,
        config: Object,
        _: Private,
        _: ValueEmpty,
    ) -> Option<(Object, Private)> {
        self.launch(diags, planned, config).await
    }

    async fn update<'a>(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        planned: Object,
        config: Object,
        private: Private,
        _: ValueEmpty,
    ) -> Option<(Object, Private)> {
        self.change(diags, prior, planned, config, private).await
    }

    async fn destroy<'a>(&self, diags: &mut Diagnostics, prior: Object, private: Private, _: ValueEmpty) -> Option<()> {
        self.stop(diags, prior, private).await;
        diags.errors.is_empty().then_some(())
    }

    async fn import<'a>(&self, diags: &mut Diagnostics, id: String) -> Option<(Object, Private)> {
        self.import_by_id(&id).await.or_report(diags)
    }
}

#[async_trait]
impl ManagedResource for JobResource {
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

    async fn destroy_keeping(
        &self,
        diags: &mut Diagnostics,
        prior: Object,
        private: Private,
    ) -> Option<(Object, Private)> {
        self.stop(diags, prior, private).await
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
