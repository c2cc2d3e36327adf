#!/bin/sh
# Stands in the mirror in place of the provider. The CLI hashes what it finds there on every command, and for a debug
# build that would be a fifth of the command's work.
exec "${DATAFLOW_TEST_PLUGIN:?}"
