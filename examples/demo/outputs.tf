locals {
  job = dataflow_streaming_job.orders
}

output "decision" {
  value = "${local.job.rollout_action}: ${local.job.rollout_summary} [${join(", ", local.job.rollout_risks)}]"
}
