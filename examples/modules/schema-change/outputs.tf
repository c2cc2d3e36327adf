output "job_id" {
  description = "The id of the current job."
  value       = dataflow_streaming_job.this.job_id
}

output "rollout_action" {
  description = "How the planned change rolls out, or how the last one did."
  value       = dataflow_streaming_job.this.rollout_action
}

output "view" {
  description = "The view that readers query."
  value       = "${var.project}.${var.dataset}.${google_bigquery_table.facade.table_id}"
}

output "merge_query" {
  description = "The merge, to run by hand before a schema is removed."
  value       = google_bigquery_data_transfer_config.merge.params.query
}
