# For .github/workflows/ in your own repository: findings appear under Security > Code scanning.
# Set the variables ANCHORWATCH_URL (a release's .tar.gz) and READ_ONLY_ROLE.
name: Drift
on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:
permissions:
  contents: read
  id-token: write
  security-events: write
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.READ_ONLY_ROLE }}
          aws-region: us-east-1
      - run: curl --fail --silent --location "$URL" | tar -xz -C "$RUNNER_TEMP" anchorwatch
        env:
          URL: ${{ vars.ANCHORWATCH_URL }}
      # Exit code 2 means findings. After a failed check nothing is uploaded, so no alert is closed by mistake.
      - run: |
          "$RUNNER_TEMP/anchorwatch" check infra/network infra/db --tool tofu --format sarif >drift.sarif || [ $? = 2 ]
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: drift.sarif
