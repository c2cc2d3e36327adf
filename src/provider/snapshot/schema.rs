//! The schema of `dataflow_snapshot`.

use crate::plugin::schema::{AttributeType, Schema};
use crate::provider::declare::{Bool, Number, Text, attributes, block, computed, defaulted, optional, required};

const DESCRIPTION: &str = "Takes a snapshot of a running streaming job's state, and waits until it is ready. The job \
pauses its processing meanwhile, and can be neither updated nor drained.

~> Only an SDK launch can restore a snapshot, such as Java's with `--createFromSnapshot`, in the same region and on \
Streaming Engine. A job launched from a template cannot start from one, and so `dataflow_streaming_job` cannot.

A snapshot cannot be changed. A new value for any argument but `timeouts` deletes it and takes another, while \
removing an argument or respelling its value changes nothing. Once it has expired or been deleted, a plan warns and \
proposes a new one.

It needs `dataflow.jobs.get`, `dataflow.jobs.snapshot`, and `dataflow.snapshots.get`, `.list` and `.delete`.";

pub fn schema() -> Schema {
    let source = attributes([
        computed("name", Text, "The Pub/Sub snapshot, as `projects/PROJECT/snapshots/NAME`."),
        computed("topic", Text, "Its topic."),
        computed("expire_time", Text, "When it expires, in RFC 3339 form."),
    ]);
    let declared = [
        required(
            "job_id",
            Text,
            "The id of a running streaming job. A rollout gives a pipeline a new id; to keep the snapshot through \
             that, add `job_id` to `ignore_changes`.",
        ),
        defaulted("project", Text, "The job's project. Defaults to the provider's."),
        defaulted("region", Text, "The job's region. Defaults to the provider's."),
        defaulted(
            "ttl",
            Text,
            "How long Dataflow keeps the snapshot, such as `36h`. At most `30d`, and `7d` by default.",
        ),
        defaulted("description", Text, "Any text, shown beside the snapshot in the console."),
        defaulted(
            "snapshot_sources",
            Bool,
            "Also take snapshots of the job's Pub/Sub sources. Defaults to `false`. Dataflow does not report this \
             setting, so an imported snapshot that has no `pubsub_snapshots` agrees with either value.",
        ),
        computed("id", Text, "The snapshot's id, which an SDK launch takes to restore it."),
        computed("name", Text, "`projects/PROJECT/locations/REGION/snapshots/ID`."),
        computed("state", Text, "`READY`, or after a wait that did not finish, `PENDING`, `RUNNING` or `FAILED`."),
        computed("create_time", Text, "When the snapshot was taken, in RFC 3339 form."),
        computed("expire_time", Text, "When it expires, in RFC 3339 form."),
        computed("disk_size_bytes", Number, "Its size, once it is ready."),
        computed(
            "pubsub_snapshots",
            AttributeType::AttributeList(source),
            "The snapshots of the job's sources. They expire on their own, and destroying this resource leaves them.",
        ),
    ];
    let timeouts = [
        optional("create", Text, "How long to wait until the snapshot is ready. Defaults to `1h`."),
        optional("delete", Text, "How long to try to delete it. Defaults to `10m`."),
    ];
    let timeouts = block("Bounds on each wait.", timeouts, []);
    Schema { version: 0, block: block(DESCRIPTION, declared, [("timeouts", timeouts)]) }
}
