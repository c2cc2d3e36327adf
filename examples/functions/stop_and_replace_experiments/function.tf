# Allow the old job 30 minutes to drain, and never let Dataflow cancel it.
output "additional_experiments" {
  value = provider::dataflow::stop_and_replace_experiments("30m", { cancel_on_timeout = false })
  # [
  #   "update_strategy_parallel_job_update",
  #   "parallel_replace_job_max_stop_duration=1800s",
  #   "parallel_replace_job_cancel_on_drain_timeout=false",
  # ]
}
