output "job_id" {
  description = "The id of the current job."
  value       = dataflow_streaming_job.this.job_id
}

output "rollout_action" {
  description = "How the planned change rolls out, or how the last one did."
  value       = dataflow_streaming_job.this.rollout_action
}

output "subscription" {
  description = "The subscription that the current job reads."
  value       = dataflow_streaming_job.this.parameters.inputSubscription
}

output "view" {
  description = "The view that readers query."
  value       = "${var.project}.${var.dataset}.${local.view}"
}
