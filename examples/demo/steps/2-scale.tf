resource "dataflow_streaming_job" "orders" {
  name                    = "orders"
  container_spec_gcs_path = "gs://my-bucket/orders-v1.json"
  enable_streaming_engine = true
  max_workers             = 20
  parameters              = { subscription = "projects/my-project/subscriptions/orders-a" }
}
