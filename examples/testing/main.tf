# The module under test. Run: terraform init && ./with-emulator.sh terraform test

variable "name" {
  description = "The name of the job and of its subscription."
  type        = string
  default     = "orders"
}

variable "template" {
  description = "The Flex template's spec."
  type        = string
}

variable "max_workers" {
  description = "The autoscaler's upper bound."
  type        = number
  default     = 5
}

resource "dataflow_streaming_job" "orders" {
  name                    = var.name
  container_spec_gcs_path = var.template
  max_workers             = var.max_workers
  enable_streaming_engine = true
  parameters              = { inputSubscription = "projects/my-project/subscriptions/${var.name}" }

  rollout {
    on_incompatible = "drain_and_launch"
    on_failure      = "rollback"

    health {
      period     = "5m"
      max_errors = 0
    }
  }
}

output "job_id" {
  description = "The id of the current job."
  value       = dataflow_streaming_job.orders.job_id
}
