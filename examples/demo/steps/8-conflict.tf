resource "dataflow_streaming_job" "orders" {
  name                    = "orders"
  container_spec_gcs_path = "gs://my-bucket/orders-v5.json"
  enable_streaming_engine = true
  max_workers             = 20
  parameters              = { subscription = "projects/my-project/subscriptions/orders-a" }

  additional_experiments = [
    "update_strategy_in_place_update",
    "update_strategy_parallel_job_update",
    "parallel_replace_job_max_stop_duration=30m",
  ]
}
