# This template logs an error, so it fails the health gate.
run "a_bad_release_is_rolled_back" {
  module {
    source = "./tests/two-applies"
  }

  variables {
    first  = { name = "refunds", template = "gs://my-bucket/orders-1.json" }
    second = { name = "refunds", template = "gs://my-bucket/orders-bad.json" }
  }

  assert {
    condition     = output.exit_code == 1 && strcontains(output.log, "The release was rolled back")
    error_message = "The apply must fail, after a rollback."
  }
}

run "the_rollback_loses_no_record" {
  module {
    source = "./tests/records"
  }

  variables {
    pipeline = "refunds"
  }

  assert {
    condition     = length(output.records.jobs) == 3 && output.records.lost == 0
    error_message = "A third job must have carried on where the bad one stopped."
  }
}
