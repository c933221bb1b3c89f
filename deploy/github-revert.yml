# For .github/workflows/ in your own repository: applies a revert that was approved in anchorwatch.
# Set the variables ANCHORWATCH_URL (a release's .tar.gz) and APPLY_ROLE, and install the tool that your workspaces use.
# anchorwatch finds a run by the start of its name, and a refusal by the step named Guard. Keep both.
name: Revert
run-name: anchorwatch revert ${{ inputs.revert }} in ${{ inputs.workspace }}
on:
  workflow_dispatch:
    inputs:
      revert: { required: true }
      workspace: { required: true }
      digest: { required: true }
      expires_at: { required: true }
      folder: { required: true }
      tool: { required: true, type: choice, options: [terraform, tofu, terragrunt] }
      targets: { required: true }
      terraform_workspace: { required: false }
      var_files: { required: false }
      backend_config_files: { required: false }
permissions:
  contents: read
  id-token: write
jobs:
  revert:
    runs-on: ubuntu-24.04
    # Allow this environment on your main branch alone, and the role in this environment alone.
    environment: revert
    # The inputs reach the scripts as variables, so that none is read as code.
    env:
      FOLDER: ${{ inputs.folder }}
      DIGEST: ${{ inputs.digest }}
      EXPIRES_AT: ${{ inputs.expires_at }}
      TOOL: ${{ inputs.tool }}
      TARGETS: ${{ inputs.targets }}
      TERRAFORM_WORKSPACE: ${{ inputs.terraform_workspace }}
      VAR_FILES: ${{ inputs.var_files }}
      BACKEND_CONFIG_FILES: ${{ inputs.backend_config_files }}
      PLAN: ${{ github.workspace }}/revert.plan
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.APPLY_ROLE }}
          aws-region: us-east-1
      - run: |
          curl --fail --silent --location "$URL" | tar -xz -C "$RUNNER_TEMP" anchorwatch
          echo "$RUNNER_TEMP" >>"$GITHUB_PATH"
        env:
          URL: ${{ vars.ANCHORWATCH_URL }}
      - name: Plan
        run: |
          # A unit of a stack is in no commit, so it has to be generated.
          nearest=$FOLDER
          until [ -d "$nearest" ]; do nearest=$(dirname "$nearest"); done
          [ "$nearest" = "$FOLDER" ] || [ "$TOOL" != terragrunt ] || terragrunt stack generate --working-dir "$nearest"
          cd "$FOLDER"
          flags() { while IFS= read -r item; do [ -z "$item" ] || printf '%s=%s\n' "$1" "$item"; done <<<"$2"; }
          mapfile -t backend < <(flags -backend-config "$BACKEND_CONFIG_FILES")
          mapfile -t scope < <(flags -var-file "$VAR_FILES" && flags -target "$TARGETS")
          "$TOOL" init -input=false "${backend[@]}"
          [ -z "$TERRAFORM_WORKSPACE" ] || "$TOOL" workspace select "$TERRAFORM_WORKSPACE"
          "$TOOL" plan -input=false -out="$PLAN" "${scope[@]}"
          "$TOOL" show -json "$PLAN" >"$PLAN.json"
      - name: Guard
        run: anchorwatch guard --plan "$PLAN.json" --digest "$DIGEST" --expires-at "$EXPIRES_AT"
      - name: Apply
        working-directory: ${{ inputs.folder }}
        run: |
          "$TOOL" apply -input=false "$PLAN"
