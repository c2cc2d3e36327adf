# Copy to .github/workflows/drift-check.yml, and set the repository variables that it names.
name: Drift check

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      GOOGLE_PROJECT: ${{ vars.GOOGLE_PROJECT }}
      GOOGLE_REGION: ${{ vars.GOOGLE_REGION }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # the wrapper hides exit code 2
      - id: provider
        uses: actions/cache@v4
        with:
          path: ~/.terraform.d/plugins
          key: dataflow-provider-${{ vars.PROVIDER_TAG }}
      - name: Install the provider
        if: steps.provider.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.PROVIDER_GIT_URL }}
          TAG: ${{ vars.PROVIDER_TAG }}
        run: |
          cargo install --locked --git "$URL" --tag "$TAG" terraform-provider-dataflow
          terraform-provider-dataflow install
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.READ_ONLY_SERVICE_ACCOUNT }}
      - run: terraform init -input=false
      - run: ./drift-check.sh -no-color
