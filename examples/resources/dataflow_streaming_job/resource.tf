# A Flex template. Worker limits change in flight, and other changes update the job in place.
resource "dataflow_streaming_job" "orders" {
  name                    = "orders"
  container_spec_gcs_path = "gs://my-bucket/orders-v1.json"
  enable_streaming_engine = true
  min_workers             = 2
  max_workers             = 20
  parameters              = { subscription = "projects/my-project/subscriptions/orders" }
}

# A classic template. On a change, Dataflow runs both jobs for 10 minutes and then drains the old one.
resource "dataflow_streaming_job" "clicks" {
  name              = "clicks"
  template_gcs_path = "gs://my-bucket/clicks-v1"
  temp_gcs_location = "gs://my-bucket/tmp"

  additional_experiments = [
    "update_strategy_parallel_job_update",
    "parallel_replace_job_min_parallel_pipelines_duration=10m",
  ]
}

# On a change, the provider drains the job and launches a new one. If that is not healthy, it goes back.
resource "dataflow_streaming_job" "payments" {
  name                    = "payments"
  container_spec_gcs_path = "gs://my-bucket/payments-v1.json"

  rollout {
    strategy   = "drain_and_launch"
    on_failure = "rollback"

    health {
      period            = "10m"
      max_watermark_age = "5m"
    }
  }
}
