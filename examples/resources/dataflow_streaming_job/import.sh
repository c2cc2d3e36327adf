#!/bin/sh
# Any of these, each with the job's name or its id. The provider's project and region fill in what is left out.
terraform import dataflow_streaming_job.orders orders
terraform import dataflow_streaming_job.orders us-central1/orders
terraform import dataflow_streaming_job.orders my-project/us-central1/orders
terraform import dataflow_streaming_job.orders projects/my-project/locations/us-central1/jobs/JOB_ID
terraform import dataflow_streaming_job.orders 'https://console.cloud.google.com/dataflow/jobs/us-central1/JOB_ID?project=my-project'
