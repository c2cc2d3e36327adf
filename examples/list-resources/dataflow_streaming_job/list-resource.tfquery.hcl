# `terraform query -generate-config-out=jobs.tf` writes an import block and a resource for each job found.
list "dataflow_streaming_job" "orders" {
  provider = dataflow

  config {
    region      = "us-central1"
    name_prefix = "orders"
  }
}
