#!/bin/sh
# Any of these. The first takes the provider's project and region.
terraform import dataflow_snapshot.before_migration SNAPSHOT_ID
terraform import dataflow_snapshot.before_migration my-project/us-central1/SNAPSHOT_ID
terraform import dataflow_snapshot.before_migration projects/my-project/locations/us-central1/snapshots/SNAPSHOT_ID
