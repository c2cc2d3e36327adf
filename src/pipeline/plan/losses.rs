//! What a plan says of the records that a rollout skips or repeats because of its source, and when it refuses.

use super::risks::{Harm, Occasion, Outlook};
use super::source;
use crate::pipeline::config::spec::Spec;
use crate::pipeline::job::source::Source;
use crate::pipeline::values::problem::{Problem, and_list};

/// The error for a rollout that is certain to lose records, unless the configuration accepts that.
pub fn refusal(outlook: &Outlook, name: &str, spec: &Spec) -> Option<Problem> {
    let occasion = outlook.certain_loss().filter(|_| !spec.controls.accepts_data_loss)?;
    let source = source::of_spec(spec);
    let safe = match source {
        Some(Source::SpannerChangeStream) => "An update in place loses none",
        _ => "An update in place loses none, nor does `rollout { strategy = \"blue_green\" }`",
    };
    let (when, avoid) = match occasion {
        Occasion::Release | Occasion::Aftermath => ("This rollout stops the job before the new one reads", ""),
        Occasion::Replace => (
            "Terraform replaces the resource, which stops the job before the new one reads",
            "Roll the change out without a replace: `triggers` asks for a new job, and `terraform untaint` clears a taint. ",
        ),
        Occasion::Takeover => ("A takeover by this strategy stops the old job before the new one reads", ""),
        Occasion::Fallback => (
            "If the update is incompatible, `on_incompatible` drains the job before a new one reads",
            "Remove `on_incompatible`. ",
        ),
        Occasion::Rollback => (
            "If the release fails, the rollback may have to drain the new job before the previous settings run again",
            "Remove `on_failure`, or keep the old job while the new one is checked. ",
        ),
    };
    let (why, remedy) = match source {
        Some(Source::PubsubTopic) => {
            ("A job that reads a topic gets only what is published while it runs", "Or read a subscription. ")
        }
        Some(Source::Kafka | Source::KafkaCommitted) => (
            "Without offsets that the old job has committed for its consumer group, the new job starts at the end of the Kafka topic",
            "Or first release `enableCommitOffsets` and a `consumerGroupId` by one of those. ",
        ),
        Some(Source::SpannerChangeStream) => (
            "A new job reads a change stream only from its own launch",
            "Or set the parameter `startTimestamp` to a time that the old job has passed. ",
        ),
        Some(Source::PubsubSubscription | Source::Other) | None => {
            ("The previous settings read a source that keeps nothing for the next job", "")
        }
    };
    Some(
        Problem::error("", format!("This change to {name} loses records"))
            .cause(format!("{when}. {why}, so what arrives in between is lost."))
            .fix(format!(
                "{avoid}{safe}. {remedy}To go ahead anyway, set `rollout {{ accept_data_loss = true }}`. If the job reads \
                 something else, set `rollout.source`."
            )),
    )
}

/// Clauses for a summary: what the source adds to the steps that the plan expects to run.
pub fn clauses(outlook: &Outlook, spec: &Spec) -> String {
    let is_subscription = source::of_spec(spec) == Some(Source::PubsubSubscription);
    let first_occasion = |harm| outlook.harms.iter().find(|(_, found)| *found == harm).map(|(occasion, _)| *occasion);
    let clause = |harm| {
        let what = match harm {
            Harm::Gap => "records that arrive while no job reads are lost",
            Harm::Rereading => "a new job reads records again that the old one has read, which gives duplicates",
            Harm::Restart => "a new job reads from `startTimestamp`, which repeats or skips records",
            Harm::GatedSwitch => {
                "the old job reads its backlog first, and what reaches its source after the drain stays there"
            }
            Harm::Switch if is_subscription => {
                "the backlog that the old job leaves in its subscription is never read, and the new subscription may \
                 repeat records"
            }
            Harm::Switch => {
                "what the old job has not read of its source is never read, and the new source may repeat records"
            }
        };
        let when = match first_occasion(harm)? {
            Occasion::Release | Occasion::Replace | Occasion::Aftermath => "",
            Occasion::Takeover => "in a takeover ",
            Occasion::Fallback => "after an incompatible update ",
            Occasion::Rollback => "in a rollback ",
        };
        Some(format!("; {when}{what}"))
    };
    [Harm::Gap, Harm::Rereading, Harm::Restart, Harm::Switch, Harm::GatedSwitch]
        .into_iter()
        .filter_map(clause)
        .collect()
}

/// The risks by name, and what they assume.
pub fn statement(outlook: &Outlook, spec: &Spec) -> Option<String> {
    let assumption = match source::of_spec(spec) {
        None => {
            " The parameters do not show what the job reads, so this assumes a source that keeps unread records, as a \
             Pub/Sub subscription does. If it does not, set `rollout.source`."
        }
        Some(_) => "",
    };
    let names = outlook.risks.iter().map(|risk| format!("`{}`", risk.name()));
    (!outlook.risks.is_empty()).then(|| format!("It risks {}.{assumption}", and_list(names)))
}
