# Run both jobs for 10 minutes, then allow the old one an hour to drain.
output "additional_experiments" {
  value = concat(
    provider::dataflow::parallel_replace_experiments("10m", { stop_limit = "1h" }),
    ["enable_google_cloud_profiler"],
  )
  # [
  #   "update_strategy_parallel_job_update",
  #   "parallel_replace_job_min_parallel_pipelines_duration=600s",
  #   "parallel_replace_job_max_stop_duration=3600s",
  #   "enable_google_cloud_profiler",
  # ]
}
