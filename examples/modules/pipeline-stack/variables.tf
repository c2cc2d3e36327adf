variable "project" {
  description = "The project of every resource that the module creates."
  type        = string
}

variable "region" {
  description = "The job's region."
  type        = string
}

variable "name" {
  description = "Names the job and the resources around it. Changing it starts a different pipeline."
  type        = string

  validation {
    condition     = can(regex("^[a-z][-a-z0-9]{1,38}[a-z0-9]$", var.name)) && !startswith(var.name, "goog")
    error_message = "Use 3 to 40 lowercase letters, digits and inner hyphens. Start with a letter, but not with \"goog\"."
  }
}

variable "service_account_email" {
  description = "The workers' service account. The module grants it nothing. Null means Compute Engine's default."
  type        = string
  default     = null
}

variable "subnetwork" {
  description = "The workers' subnetwork, as regions/REGION/subnetworks/NAME. Null means the default network."
  type        = string
  default     = null
}

variable "max_workers" {
  description = "The autoscaler's upper bound. It changes in flight, with no new job."
  type        = number
  default     = 5
}

variable "health" {
  description = "How long a new job must run before it is accepted, and how far its watermark may then be behind."
  type = object({
    period            = optional(string, "10m")
    max_watermark_age = optional(string, "5m")
  })
  default  = {}
  nullable = false
}

variable "template" {
  description = "The Flex template's spec. It must take the parameter inputSubscription."
  type        = string

  validation {
    condition     = startswith(var.template, "gs://")
    error_message = "Give a Cloud Storage path, such as gs://my-bucket/orders-1.json."
  }
}

variable "parameters" {
  description = "The template's other parameters."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = !contains(keys(var.parameters), "inputSubscription")
    error_message = "The module sets inputSubscription. Remove it."
  }
}

variable "experiments" {
  description = "The job's experiments, which also choose how a release rolls out. With none, it updates in place."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = provider::dataflow::parse_experiments(var.experiments).valid
    error_message = join("\n", provider::dataflow::parse_experiments(var.experiments).errors)
  }
}

variable "alert_watermark_age_seconds" {
  description = "The alert fires when the watermark stays this far behind for ten minutes."
  type        = number
  default     = 600

  validation {
    condition     = var.alert_watermark_age_seconds > 0
    error_message = "Give a positive number of seconds."
  }
}

variable "notification_channels" {
  description = "The Cloud Monitoring channels that the alert notifies, by full name."
  type        = list(string)
  default     = []
}
