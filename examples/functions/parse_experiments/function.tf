variable "experiments" {
  type    = list(string)
  default = []

  validation {
    condition     = provider::dataflow::parse_experiments(var.experiments).valid
    error_message = join("\n", provider::dataflow::parse_experiments(var.experiments).errors)
  }

  validation {
    condition     = provider::dataflow::parse_experiments(var.experiments).strategy != "parallel_replace"
    error_message = "This pipeline's output must hold no duplicates, so two jobs may not overlap."
  }
}
