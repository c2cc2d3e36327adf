//! Data sources.

mod job;
mod jobs;
mod summary;
mod template;

use std::sync::Arc;

use async_trait::async_trait;

use super::context::Context;
use super::report::{OrReport, parse, report};
use crate::pipeline::values::input::Reader;
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::rejection::Rejection;
use crate::plugin::schema::{Block, Schema};
use crate::plugin::value::{Object, Value};
use crate::plugin::{DataSource, DataSourceType, Diagnostics};
use crate::rollout::Result;

pub fn all(context: &Arc<Context>) -> Vec<DataSourceType> {
    vec![serve::<job::Query>(context), serve::<jobs::Query>(context), serve::<template::Query>(context)]
}

/// A data source's arguments, parsed.
#[async_trait]
trait Question: Sized + Send + 'static {
    const NAME: &'static str;

    fn block() -> Block;

    /// During validation, an argument that is not known yet reads as unset.
    fn parse(reader: &mut Reader) -> Self;

    /// The attributes, and any warnings.
    async fn answer(self, context: &Context) -> Result<(Object, Vec<Problem>)>;
}

struct Source<Q> {
    context: Arc<Context>,
    parse: fn(&mut Reader) -> Q,
}

fn serve<Q: Question>(context: &Arc<Context>) -> DataSourceType {
    DataSourceType::new(Q::NAME, Source { context: context.clone(), parse: Q::parse })
}

#[async_trait]
impl<Q: Question> DataSource for Source<Q> {
    fn schema(&self) -> Schema {
        Schema { version: 0, block: Q::block() }
    }

    async fn validate(&self, diags: &mut Diagnostics, config: Object) {
        parse(diags, &config, self.parse);
    }

    async fn read(&self, diags: &mut Diagnostics, config: Object) -> Option<Object> {
        let question = parse(diags, &config, self.parse)?;
        let (mut state, warnings) = question.answer(&self.context).await.or_report(diags)?;
        report(diags, warnings);
        // Arguments stay as typed, because a plan may have passed them on before the read.
        state.extend(config.into_iter().filter(|(_, value)| matches!(value, Value::Value(_))));
        Some(state)
    }
}

/// The id of a job or a snapshot.
pub(super) fn id(text: &str) -> Result<String, Rejection> {
    let is_id = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_id.then(|| text.to_owned()).ok_or_else(|| {
        Rejection::new("is not an id", "Write the id alone, such as `2026-10-20_07_11_01-1682957734863063306`.")
    })
}

/// A required argument that is blank passes the CLI's own check.
pub(super) fn require(reader: &mut Reader, name: &str) {
    if !reader.is_set(name) {
        reader.report(Problem::error(name, format!("Missing {name}")).cause(format!("`{name}` is empty.")));
    }
}
