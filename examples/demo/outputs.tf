output "decision" {
  value = "${dataflow_streaming_job.orders.rollout_action}: ${dataflow_streaming_job.orders.rollout_summary}"
}
