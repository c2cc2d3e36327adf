variable "project" {
  description = "The project of every resource that the module creates."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][-a-z0-9.:]*$", var.project))
    error_message = "Give the project's id, which has only lowercase letters, digits and hyphens, after any \"domain:\"."
  }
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

variable "topic" {
  description = "The input topic, as projects/PROJECT/topics/NAME."
  type        = string

  validation {
    condition     = can(regex("^projects/[^/]+/topics/[^/]+$", var.topic))
    error_message = "Give the full name: projects/PROJECT/topics/NAME."
  }
}

variable "dataset" {
  description = "The id of an existing BigQuery dataset in the project, for the tables and the view."
  type        = string

  validation {
    condition     = can(regex("^\\w+$", var.dataset))
    error_message = "Give the id alone, without the project."
  }
}

variable "releases" {
  description = <<-EOT
    The releases, oldest first. The last one runs, and the view spans those that have succeeded. Each Flex template
    must take the parameters inputSubscription and outputTable.
  EOT
  type = list(object({
    id         = string
    template   = string
    parameters = optional(map(string), {})
  }))

  validation {
    condition     = length(var.releases) > 0 && length(distinct(var.releases[*].id)) == length(var.releases)
    error_message = "List at least one release, each with its own id."
  }

  validation {
    condition     = alltrue([for release in var.releases : can(regex("^[a-z0-9_]+$", release.id))])
    error_message = "An id is part of a table's name, so use only lowercase letters, digits and underscores."
  }

  validation {
    condition = alltrue([
      for release in var.releases : length(setintersection(keys(release.parameters), ["inputSubscription", "outputTable"])) == 0
    ])
    error_message = "The module sets inputSubscription and outputTable. Remove them."
  }
}

variable "window" {
  description = "The length of the pipeline's windows, such as 5m. Every release must use the same windows."
  type        = string
}

variable "columns" {
  description = "The output's schema. It must include window_start, a TIMESTAMP."
  type = list(object({
    name = string
    type = string
    mode = optional(string, "NULLABLE")
  }))

  validation {
    condition     = alltrue([for column in var.columns : can(regex("^[\\pL\\pN\\pM\\p{Pc}\\p{Pd} &%=+:'<>#|]{1,300}$", column.name))])
    error_message = "A column's name may have up to 300 letters, digits, underscores, dashes, spaces and these: & % = + : ' < > # |"
  }

  validation {
    condition     = length(distinct([for column in var.columns : lower(column.name)])) == length(var.columns)
    error_message = "Give each column its own name. BigQuery ignores letter case."
  }

  validation {
    condition     = !anytrue([for column in var.columns : can(regex("(?i)^facade_(candidates|ranked|preference|rank)$", column.name))])
    error_message = "The module's SQL uses the names facade_candidates, facade_ranked, facade_preference and facade_rank. Choose another."
  }

  validation {
    condition     = anytrue([for column in var.columns : column.name == "window_start" && upper(column.type) == "TIMESTAMP"])
    error_message = "The view chooses a table for each window, so it needs a TIMESTAMP column named window_start."
  }
}
