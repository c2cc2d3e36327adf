//! Each cell of the decision table, for both kinds of template, by the requests that the service received.

use crate::strategies::*;
use crate::support::*;

for_both_kinds!(with_no_policy, with_the_in_place_strategy, with_a_stop_limit, with_an_overlap);

fn with_no_policy(kind: Kind) {
    walk_down(kind, Column { typed: &[], action: "in_place", sent: &[] });
}

/// The parallel option beside it is switched off.
fn with_the_in_place_strategy(kind: Kind) {
    let mut table = Table::new(kind, Column { typed: &[IN_PLACE, OVERLAP_10M], action: "in_place", sent: &[] });
    table.controls();
    table.scaling();
    table.relaunch("parameters = { table = \"b\" }");
    table.fresh("name = \"invoices\"");
    table.moved("region = \"us-east1\"");
}

fn with_a_stop_limit(kind: Kind) {
    walk_down(kind, Column { typed: &[PARALLEL, STOP_30M], action: "stop_and_replace", sent: &[PARALLEL, SENT_STOP] });
}

fn with_an_overlap(kind: Kind) {
    let typed = &[PARALLEL, OVERLAP_10M];
    walk_down(kind, Column { typed, action: "parallel_replace", sent: &[PARALLEL, SENT_OVERLAP] });
}

/// The two kinds of template share the arguments of each row between them.
fn walk_down(kind: Kind, column: Column) {
    let mut table = Table::new(kind, column);
    table.controls();
    table.scaling();
    table.template = "v2";
    assert_eq!(table.relaunch("").template, template(kind, "v2"));
    if kind == Kind::Flex {
        assert_eq!(table.relaunch("parameters = { table = \"b\" }").parameters["table"], "b");
        assert_eq!(table.relaunch("labels = { team = \"data\" }").environment["additionalUserLabels"]["team"], "data");
        assert_eq!(table.fresh("kms_key_name = \"key\"").environment["kmsKeyName"], "key");
        assert_eq!(table.fresh("worker_region = \"us-east1\"").environment["workerRegion"], "us-east1");
    } else {
        assert_eq!(table.relaunch("machine_type = \"e2-small\"").environment["machineType"], "e2-small");
        assert!(table.relaunch("triggers = { image = 2 }").parameters.is_empty());
        assert_eq!(table.fresh("zone = \"us-central1-f\"").environment["zone"], "us-central1-f");
    }
    assert_eq!(table.fresh("name = \"invoices\"").name, "invoices");
    match kind {
        Kind::Flex => assert_eq!(table.moved("region = \"us-east1\"").region, "us-east1"),
        Kind::Classic => assert_eq!(table.moved("project = \"other-project\"").project, "other-project"),
    }
}

#[test]
fn turning_streaming_engine_on_takes_a_fresh_job_in_every_column() {
    for (kind, typed, action) in [
        (Kind::Flex, &[][..], "create"),
        (Kind::Classic, &[PARALLEL, STOP_30M], "stop_and_replace"),
        (Kind::Flex, &[PARALLEL, OVERLAP_10M], "parallel_replace"),
    ] {
        let pipeline = Pipeline::running(kind, "v1", &["max_workers = 3"]);
        assert_eq!(pipeline.attribute("streaming_engine"), false);
        pipeline.set("v1", &["max_workers = 4"]).plan().has_action("in_place");
        pipeline.set("v1", &["max_workers = 3", ENGINE, &experiments(typed)]).roll_out(action);
        assert!(pipeline.tracked_job().effective.streaming_engine);
        assert_eq!(pipeline.states(), [State::Drained, State::Running]);
        assert_eq!(pipeline.attribute("streaming_engine"), true);
    }
}

struct Column {
    typed: &'static [&'static str],
    action: &'static str,
    sent: &'static [&'static str],
}

struct Table {
    pipeline: Pipeline,
    column: Column,
    template: &'static str,
    lines: Vec<String>,
}

impl Table {
    fn new(kind: Kind, column: Column) -> Self {
        let lines = [ENGINE, "max_workers = 3", "network = \"main\""].map(str::to_owned).to_vec();
        let mut table = Self { pipeline: Pipeline::new(kind), column, template: "v1", lines };
        table.edit(&experiments(table.column.typed));
        table.pipeline.apply().ok();
        assert_eq!(table.pipeline.steps(), ["launch"]);
        table.pipeline.assert_sent(false, &[]);
        table
    }

    /// Adds the line, in place of any that sets the same argument.
    fn edit(&mut self, line: &str) {
        self.lines.retain(|old| old.split(' ').next() != line.split(' ').next());
        self.lines.push(line.to_owned());
        self.pipeline.set(self.template, &[&self.lines.join("\n")]);
    }

    /// Returns the job that was tracked before, and the one that is now.
    #[track_caller]
    fn apply(&mut self, line: &str, action: &str, terraform: &[&str]) -> (JobReport, JobReport) {
        self.edit(line);
        let (pipeline, old) = (&self.pipeline, self.pipeline.job_id());
        let plan = pipeline.plan();
        plan.has_action(action);
        assert_eq!(plan.actions(), terraform, "after `{line}`");
        assert!(!plan.summary().is_empty(), "after `{line}`");
        plan.apply().ok();
        let new = pipeline.tracked_job();
        assert_eq!(plan.is_unknown("job_id"), new.id != old, "whether `job_id` was unknown after `{line}`");
        assert_eq!(pipeline.attribute("rollout_action"), action);
        pipeline.plan().is_empty();
        (pipeline.report(&old), new)
    }

    fn controls(&mut self) {
        self.edit("on_delete = \"cancel\"");
        self.edit("timeouts { update = \"3h\" }");
        self.edit("rollout { on_failure = \"fail\" }");
        self.edit("transform_name_mapping = {}");
        self.edit(&experiments(&[self.column.typed, &[UPSERT]].concat()));
        let respelt =
            "network = \"https://www.googleapis.com/compute/v1/projects/example-project/global/networks/main\"";
        let (old, new) = self.apply(respelt, "none", &["update"]);
        assert_eq!((old.id, self.pipeline.steps()), (new.id, vec![]));
        self.edit("on_delete = \"drain\"");
        self.edit(&experiments(self.column.typed));
    }

    fn scaling(&mut self) {
        let (old, new) = self.apply("max_workers = 7", "in_flight", &["update"]);
        assert_eq!((old.id, self.pipeline.steps()), (new.id, vec!["rescale"]));
        let request = self.pipeline.changes().remove(0);
        assert_eq!(request.query, "updateMask=runtime_updatable_params.max_num_workers");
        assert_eq!(request.body["runtimeUpdatableParams"], json!({ "maxNumWorkers": 7 }));
    }

    /// An in-flight setting may be sent again after the launch.
    #[track_caller]
    fn assert_steps(&self, expected: &[&str]) {
        let steps: Vec<&str> = self.pipeline.steps().into_iter().filter(|step| *step != "rescale").collect();
        assert_eq!(steps, expected);
    }

    #[track_caller]
    fn relaunch(&mut self, line: &str) -> Launch {
        let (old, new) = self.apply(line, self.column.action, &["update"]);
        self.assert_steps(&["launch"]);
        self.pipeline.assert_sent(true, self.column.sent);
        assert_eq!((new.role, new.target), (self.column.action, Some(old.id)));
        assert_eq!(old.state, if new.role == "in_place" { State::Updated } else { State::Drained });
        new.launch
    }

    #[track_caller]
    fn fresh(&mut self, line: &str) -> Launch {
        if self.column.action == "in_place" {
            return self.moved(line).launch;
        } else if !line.starts_with("name") {
            return self.relaunch(line);
        }
        let (old, new) = self.apply(line, self.column.action, &["update"]);
        self.assert_steps(&["launch"]);
        self.pipeline.assert_sent(false, &[&format!("parallel_replace_job_id={}", old.id), self.column.sent[1]]);
        assert_eq!((new.role, old.state), (self.column.action, State::Drained));
        new.launch
    }

    #[track_caller]
    fn moved(&mut self, line: &str) -> JobReport {
        let (old, new) = self.apply(line, "create", &["delete", "create"]);
        self.assert_steps(&["drain", "launch"]);
        self.pipeline.assert_sent(false, &[]);
        assert_eq!((new.role, old.state), ("create", State::Drained));
        new
    }
}
