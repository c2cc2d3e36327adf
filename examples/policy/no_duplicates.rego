# Refuses a plan in which a rollout of a dataflow_streaming_job can produce duplicates.
package main

import rego.v1

deny contains "The input is not a plan. Pass the output of `terraform show -json PLANFILE`." if not input.planned_values

deny contains sprintf("%s can produce duplicates: %s.", [resource.address, risk]) if {
	some resource in input.resource_changes
	resource.type == "dataflow_streaming_job"

	# An unchanged job keeps its last `rollout_action`, which says nothing about this plan.
	some verb in resource.change.actions
	verb in {"create", "update"}

	some risk, applies in risks(resource.change)
	applies
}

risks(change) := {
	"its rollout is not known until apply": is_unknown(change),
	sprintf("%s runs two jobs at once", [action(change)]): overlaps(change),
	"it replays messages": replays(change),
	"it may take over a running job by parallel replace": takes_over_in_parallel(change),
	"its old job is still running when the new one starts": outlives_replacement(change),
}

action(change) := object.get(change.after, "rollout_action", "unknown")

launches(change) if not action(change) in {"none", "in_flight"}

default is_unknown(_) := false

is_unknown(change) if change.after_unknown.rollout_action

# A create is known to be one even when the arguments that make it a takeover or a replay are not.
is_unknown(change) if {
	action(change) in {"create", "drain_and_launch"}
	walk(object.get(change.after_unknown, ["rollout", 0, "replay"], false), [_, true])
}

is_unknown(change) if {
	action(change) == "create"
	change.after_unknown.rollout_summary
}

default overlaps(_) := false

# Naming the safe actions refuses any that a later version adds.
overlaps(change) if {
	not change.after_unknown.rollout_action
	not action(change) in {"create", "none", "in_flight", "in_place", "stop_and_replace", "drain_and_launch"}
}

default replays(_) := false

replays(change) if {
	launches(change)
	is_object(change.after.rollout[0].replay[0])
	"update" in change.actions
}

# A new resource seeks only to a named target.
replays(change) if {
	"create" in change.actions
	some target in ["to_snapshot", "to_time"]
	not change.after.rollout[0].replay[0][target] in {null, ""}
	is_string(change.after.rollout[0].replay[0][target])
}

default takes_over_in_parallel(_) := false

takes_over_in_parallel(change) if {
	action(change) == "create"
	has_experiment(change.after, "parallel_replace_job_min_parallel_pipelines_duration")
	not has_experiment(change.after, "update_strategy_in_place_update")
	takes_over(change.after)
}

takes_over(job) if job.create_ignore_already_exists == true

takes_over(job) if has_experiment(job, "create_or_update_job|parallel_replace_job_name|parallel_replace_job_id")

# The provider also reads experiments from parameters and options, in any case, and several from one string.
has_experiment(job, names) if {
	some text in experiment_texts(job)
	is_string(text)
	some entry in split(lower(text), ",")
	regex.match(sprintf(`\b(%s)\b`, [names]), entry)
	not regex.match(`=\s*false\s*$`, entry)
}

experiment_texts(job) := ({text | some text in job.additional_experiments} | {text | some text in job.additional_pipeline_options}) | {text |
	some key, text in job.parameters
	trim_space(key) in {"experiments", "experiment"}
}

default outlives_replacement(_) := false

outlives_replacement(change) if change.actions == ["create", "delete"]

outlives_replacement(change) if {
	change.actions == ["delete", "create"]
	upper(change.before.deletion_policy) == "ABANDON"
}
