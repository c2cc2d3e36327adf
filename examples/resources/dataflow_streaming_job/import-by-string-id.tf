import {
  to = dataflow_streaming_job.orders
  id = "my-project/us-central1/orders"
}
