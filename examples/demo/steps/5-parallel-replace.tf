resource "dataflow_streaming_job" "orders" {
  name                    = "orders"
  container_spec_gcs_path = "gs://my-bucket/orders-v4.json"
  enable_streaming_engine = true
  max_workers             = 20
  parameters              = { subscription = "projects/my-project/subscriptions/orders-b" }

  additional_experiments = [
    "update_strategy_parallel_job_update",
    "parallel_replace_job_min_parallel_pipelines_duration=10m",
    "parallel_replace_job_max_stop_duration=30m",
  ]
}
