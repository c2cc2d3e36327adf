import {
  to       = dataflow_streaming_job.orders
  identity = { project = "my-project", region = "us-central1", name = "orders" }
}
