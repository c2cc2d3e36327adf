data "dataflow_jobs" "streaming" {
  all_regions = true
  states      = ["active"]
  type        = "streaming"
}

output "jobs_that_need_a_newer_sdk" {
  value = [
    for job in data.dataflow_jobs.streaming.jobs : job.name
    if job.sdk_support_status == "DEPRECATED" || job.sdk_support_status == "UNSUPPORTED"
  ]
}
