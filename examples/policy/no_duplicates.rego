# Refuses a plan in which a rollout of a dataflow_streaming_job can produce duplicates.
package main

import rego.v1

deny contains "The input is not a plan. Pass the output of `terraform show -json PLANFILE`." if not input.planned_values

deny contains sprintf("%s can produce duplicates: %s.", [resource.address, reason]) if {
	some resource in input.resource_changes
	resource.type == "dataflow_streaming_job"

	# An unchanged job keeps its last `rollout_risks`, which say nothing about this plan.
	some verb in resource.change.actions
	verb in {"create", "update"}

	reason := why(resource.change)
}

why(change) := "its risks are not known until apply" if {
	change.after_unknown.rollout_risks == true
} else := "`rollout_risks` says so" if {
	"duplicates" in change.after.rollout_risks
} else := "its old job is still running when the new one starts" if {
	# Only Terraform knows of `create_before_destroy`.
	change.actions == ["create", "delete"]
}
