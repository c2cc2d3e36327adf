data "dataflow_template" "orders" {
  path = "gs://my-bucket/templates/orders.json"
}

output "required_parameters" {
  value = [for parameter in data.dataflow_template.orders.parameters : parameter.name if parameter.required]
}

output "can_run_at_least_once" {
  value = contains(data.dataflow_template.orders.supported_modes, "at_least_once")
}
