//! The job resource's schema. Its single-valued job arguments come from the table of fields.

use crate::pipeline::config::spec::{SECRET_PARAMETERS, TRANSFORM_NAMES, UPDATE_PARAMETERS};
use crate::pipeline::job::fields::{self, FIELDS, Field, Impact};
use crate::pipeline::job::settings::{EXPERIMENTS, LABELS, PARAMETERS, PIPELINE_OPTIONS, TRIGGERS};
use crate::pipeline::values::forms::Form;
use crate::plugin::schema::{Block, Schema};
use crate::provider::declare::{
    Bool, Declared, Number, Text, block, computed, defaulted, optional, required, text_list, text_map, text_set,
};

pub const ACTION: &str = "rollout_action";
pub const RISKS: &str = "rollout_risks";
pub const SUMMARY: &str = "rollout_summary";

const DESCRIPTION: &str = "A Dataflow streaming job, from a Flex or a classic template, that outlives each job id.\n\n\
    `additional_experiments` and `rollout` choose how a change reaches production, and each plan shows the choice in \
    `rollout_action`. The resource takes every argument of `google_dataflow_job` and \
    `google_dataflow_flex_template_job`. An empty string means the same as leaving an argument out.";

pub fn schema() -> Schema {
    let declared = FIELDS.iter().map(field).chain(job_arguments()).chain(controls()).chain(outputs());
    Schema { version: 0, block: block(DESCRIPTION, declared, [("rollout", rollout()), ("timeouts", timeouts())]) }
}

fn field(field: &Field) -> Declared {
    let kind = match field.form {
        Form::Count { .. } | Form::Fraction { .. } => Number,
        Form::Boolean => Bool,
        _ => Text,
    };
    let impact = match field.impact {
        Impact::InFlight if field.is_in_flight_only() => " It needs Streaming Engine, and changes in flight.",
        Impact::InFlight => " With Streaming Engine it changes in flight; without, a change takes a new job.",
        Impact::Relaunch => "",
        Impact::Fresh => {
            " An update in place cannot change it, so with no other strategy a change replaces the resource."
        }
    };
    let description =
        format!("{}{impact}{}", field.description, if field.flex_only { " Flex templates only." } else { "" });
    if field.name == fields::NAME {
        required(field.name, kind, &description)
    } else {
        optional(field.name, kind, &description)
    }
}

fn job_arguments() -> Vec<Declared> {
    let (name, mut secrets) = optional(
        SECRET_PARAMETERS,
        text_map(),
        "Parameters that are never stored in state or in a plan. Anyone who may view the job can still read them, so \
         prefer a template that takes a Secret Manager reference. Needs Terraform or OpenTofu 1.11.",
    );
    secrets.sensitive = true;
    vec![
        defaulted(
            "project",
            Text,
            "The job's project. Unset, it is the provider's when the job is created, and stays so.",
        ),
        defaulted(
            "region",
            Text,
            "The job's region. Unset, it is that of `zone`, or the provider's when the job is created, and stays so.",
        ),
        optional(fields::TEMP_GCS_LOCATION, Text, "Another name for `temp_location`."),
        optional(
            PARAMETERS,
            text_map(),
            "The template's parameters. A null is left out and an empty string is sent. A runner option such as \
             `maxNumWorkers`, `max_num_workers`, `labels` or `experiments` means the same as its argument, and \
             `dataflowServiceOptions` the same as `experiments`. Where the argument would replace the resource, the option rolls out as `drain_and_launch` instead.",
        ),
        (name, secrets),
        optional(
            LABELS,
            text_map(),
            "Up to 60 labels, counting the provider's `default_labels`. A change takes a new job.",
        ),
        optional(
            EXPERIMENTS,
            text_set(),
            "Experiments and service options. `update_strategy_*`, `parallel_replace_job_*` and `create_or_update_job` \
             choose how changes roll out, and editing them restarts nothing. All other entries belong to the job.",
        ),
        optional(
            PIPELINE_OPTIONS,
            text_set(),
            "More pipeline options, each as `name=value`. Experiments and runner options here mean the same as their own arguments.",
        ),
        optional(TRIGGERS, text_map(), "Any change to this map rolls the job out by its strategy."),
    ]
}

fn controls() -> Vec<Declared> {
    vec![
        optional(
            TRANSFORM_NAMES,
            text_map(),
            "For an update in place: each renamed step's old name to its new one, or to `null` or `\"\"` if it is gone.",
        ),
        optional(
            UPDATE_PARAMETERS,
            text_map(),
            "Parameters that are sent only with an update in place. Editing them restarts nothing.",
        ),
        defaulted(
            "on_template_change",
            Text,
            "What new content at the template's path leads to: `warn` (the default), `redeploy` or `ignore`.",
        ),
        defaulted(
            "on_delete",
            Text,
            "How a destroy stops the job: `drain` (the default), or `cancel`, which can lose data in flight.",
        ),
        defaulted(
            "deletion_policy",
            Text,
            "`DELETE` stops the job, `PREVENT` refuses to, and `ABANDON` leaves it running. The default is the \
             provider's, or `DELETE`.",
        ),
        defaulted(
            "skip_wait_on_job_termination",
            Bool,
            "Do not wait for an old or destroyed job to end. An old job stays in `other_job_ids` until it does.",
        ),
        defaulted(
            "create_ignore_already_exists",
            Bool,
            "At create, keep a running job of this name as it is if it has these settings, and otherwise replace it as \
 `create_or_update_job` does. A job that this provider launched for another resource is refused.",
        ),
    ]
}

fn outputs() -> Vec<Declared> {
    vec![
        computed("id", Text, "The same as `job_id`."),
        computed("job_id", Text, "The current job's id. It is unknown in a plan exactly when it may change."),
        computed("job_name", Text, "The current job's name. After every other blue-green release it ends in `-green`."),
        computed("state", Text, "The current job's state, such as `JOB_STATE_RUNNING`."),
        computed("type", Text, "Always `JOB_TYPE_STREAMING`."),
        computed("console_url", Text, "The current job's page in the Google Cloud console."),
        computed("streaming_mode", Text, "The mode in effect: `exactly_once` or `at_least_once`."),
        computed("streaming_engine", Bool, "Whether the job uses Streaming Engine."),
        computed(
            "template_hash",
            Text,
            "A hash of the template's content when the job was launched, if it could be read.",
        ),
        computed("terraform_labels", text_map(), "`labels` over the provider's `default_labels`."),
        computed("effective_labels", text_map(), "The job's labels, with Google's and without the provider's own."),
        computed(
            "owner_id",
            Text,
            "The value of the label `tf-dataflow-owner` on each job that this resource launches.",
        ),
        computed("other_job_ids", text_list(), "The pipeline's other active jobs, while a rollout is under way."),
        computed(
            ACTION,
            Text,
            "How the planned change rolls out, or how the last one did: `create`, `none`, `in_flight`, `in_place`, \
             `stop_and_replace`, `parallel_replace`, `drain_and_launch` or `blue_green`; `resume` if an earlier rollout \
             goes on, and `abort` if it is turned back. When Terraform replaces the resource, it is `create`. It is unknown if it depends on an unknown value.",
        ),
        computed(
            RISKS,
            text_set(),
            "What the planned change can cause, with its fallback and rollback, or what the last one could: `pause`, \
             `state_loss`, `duplicates` and `data_loss`. A create lists what replacing a job of the same configuration \
             would. It is unknown if it depends on an unknown value, or if a replace risks more than that.",
        ),
        computed(SUMMARY, Text, "One sentence on what will happen, which arguments cause it, and what it risks."),
    ]
}

fn rollout() -> Block {
    let arguments = [
        optional(
            "strategy",
            Text,
            "`drain_and_launch` drains the job and then launches the new one. `blue_green` runs the new job beside the \
             old one, and drains the old one once both have passed a whole `window`. Unset, `additional_experiments` \
             decides, and the default is an update in place.",
        ),
        optional(
            "on_incompatible",
            Text,
            "When an update in place cannot make the change, or Dataflow refuses it as incompatible: `fail` (the default) or `drain_and_launch`.",
        ),
        optional(
            "on_failure",
            Text,
            "When the new job fails to start or fails its health gate: `fail` (the default) or `rollback`. The apply \
             fails either way. While the old job still runs, the new one is drained instead, whatever this says.",
        ),
        optional(
            "on_drain_timeout",
            Text,
            "When a drain that the provider asked for outlasts the timeout: `fail` (the default), which leaves the job \
             draining and in state; `cancel`, which a destroy follows too; or `update`, which updates the draining job \
             in place to the configured release, so that its drain can end. For `cancel` and `update` the timeout counts \
             from the drain's start, also if an earlier apply began it.",
        ),
        optional(
            "snapshot_ttl",
            Text,
            "Take a Dataflow snapshot before a rollout stops a job, and keep it this long, up to `30d`. Only an SDK \
             launch can restore one.",
        ),
        optional("window", Text, "Required by `blue_green`: the pipeline's longest window, or `0s` if it has none."),
        optional(
            "source",
            Text,
            "What the job reads: `pubsub_subscription`, `pubsub_topic`, `kafka`, `kafka_committed`, \
             `spanner_change_stream`, or `other` for anything else that keeps unread records for the next job. Unset, \
             it is inferred from the parameters.",
        ),
        optional("accept_data_loss", Bool, "Lets through a rollout that is known to lose records."),
    ];
    let replay = block(
        "Seeks a Pub/Sub subscription between the stop and the launch of `drain_and_launch`. With no target, it seeks \
         to a snapshot taken just before the stop. A named target is used once, when it is set or changed.",
        [
            optional(
                "subscription",
                Text,
                "The subscription's name, or `projects/PROJECT/subscriptions/NAME`. Required.",
            ),
            optional("to_snapshot", Text, "A Pub/Sub snapshot to seek to."),
            optional(
                "to_time",
                Text,
                "A time to seek to, such as `2027-01-31T22:00:00Z`. The subscription or its topic must retain messages.",
            ),
        ],
        [],
    );
    let health = block(
        "Holds the apply until the new job has stayed running for a period, and its workers have begun to work. Limits \
         on metrics are judged at its end, and a metric that is still missing ten minutes later fails.",
        [
            optional(
                "period",
                Text,
                "How long the job must stay running once its workers have begun, such as `10m`. Required.",
            ),
            optional("max_watermark_age", Text, "How far the data watermark may lag, such as `5m`."),
            optional("max_backlog_bytes", Number, "The largest backlog in bytes, summed over all stages."),
            optional("max_backlog_elements", Number, "The largest backlog in elements, summed over all stages."),
            optional(
                "max_errors",
                Number,
                "The most error messages that the job may log. One more fails the gate at once.",
            ),
        ],
        [],
    );
    block(
        "Rollouts that the provider runs itself. Editing this block restarts nothing, except for a new replay target.",
        arguments,
        [("replay", replay), ("health", health)],
    )
}

fn timeouts() -> Block {
    let arguments = [
        optional(
            "create",
            Text,
            "How long a first launch may take. The default is `30m`, plus the health period and what a takeover may need.",
        ),
        optional(
            "update",
            Text,
            "How long a rollout may take. The default is `30m`, plus the health period and the strategy's overlap, stop limit or windows. A drain \
             that the provider asks for, the launch after it and a rollback each get this long.",
        ),
        optional("delete", Text, "How long a destroy may wait for the job to end. The default is `1h`."),
    ];
    block("Bounds on every wait. Each plan says how long its apply may wait.", arguments, [])
}
