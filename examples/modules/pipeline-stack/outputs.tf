output "job_id" {
  description = "The id of the current job."
  value       = dataflow_streaming_job.this.job_id
}

output "rollout_action" {
  description = "How the planned change rolls out, or how the last one did."
  value       = dataflow_streaming_job.this.rollout_action
}

output "topic" {
  description = "The topic to publish to."
  value       = google_pubsub_topic.input.id
}

output "subscription" {
  description = "The subscription that the job reads."
  value       = dataflow_streaming_job.this.parameters.inputSubscription
}
