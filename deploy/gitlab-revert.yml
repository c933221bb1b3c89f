# For .gitlab-ci.yml in your own project, with GitLab 18.1 or later: applies a revert that was approved in anchorwatch.
# Set the variable REVERT_IMAGE to an image with bash, anchorwatch and your tool, and give the job its cloud credentials.
# Your other jobs should not run for this trigger. anchorwatch finds a pipeline by the start of its name, so keep that.
spec:
  inputs:
    revert: { default: "", regex: "^[0-9a-f-]*$" }
    workspace: { default: "" }
    digest: { default: "" }
    expires_at: { default: "" }
    folder: { default: "" }
    tool: { default: terraform, options: [terraform, tofu, terragrunt] }
    targets: { default: "" }
    terraform_workspace: { default: "" }
    var_files: { default: "" }
    backend_config_files: { default: "" }
---
workflow:
  name: $PIPELINE_NAME
  rules:
    - if: '"$[[ inputs.revert ]]" != ""'
      variables:
        PIPELINE_NAME: anchorwatch revert $[[ inputs.revert ]] in $[[ inputs.workspace ]]
    - when: always

revert:
  image: $REVERT_IMAGE
  rules:
    - if: '$CI_PIPELINE_SOURCE == "trigger" && "$[[ inputs.revert ]]" != ""'
  # The inputs reach the script as variables, so that none is read as code.
  variables:
    FOLDER: { value: "$[[ inputs.folder ]]", expand: false }
    DIGEST: { value: "$[[ inputs.digest ]]", expand: false }
    EXPIRES_AT: { value: "$[[ inputs.expires_at ]]", expand: false }
    TOOL: { value: "$[[ inputs.tool ]]", expand: false }
    TARGETS: { value: "$[[ inputs.targets ]]", expand: false }
    TERRAFORM_WORKSPACE: { value: "$[[ inputs.terraform_workspace ]]", expand: false }
    VAR_FILES: { value: "$[[ inputs.var_files ]]", expand: false }
    BACKEND_CONFIG_FILES: { value: "$[[ inputs.backend_config_files ]]", expand: false }
    GIT_SUBMODULE_STRATEGY: recursive
  script:
    - |
      # A unit of a stack is in no commit, so it has to be generated.
      nearest=$FOLDER
      until [ -d "$nearest" ]; do nearest=$(dirname "$nearest"); done
      [ "$nearest" = "$FOLDER" ] || [ "$TOOL" != terragrunt ] || terragrunt stack generate --working-dir "$nearest"
      cd "$FOLDER"
    - PLAN=$CI_PROJECT_DIR/revert.plan
    - |
      flags() { while IFS= read -r item; do [ -z "$item" ] || printf '%s=%s\n' "$1" "$item"; done <<<"$2"; }
      mapfile -t backend < <(flags -backend-config "$BACKEND_CONFIG_FILES")
      mapfile -t scope < <(flags -var-file "$VAR_FILES" && flags -target "$TARGETS")
      "$TOOL" init -input=false "${backend[@]}"
      [ -z "$TERRAFORM_WORKSPACE" ] || "$TOOL" workspace select "$TERRAFORM_WORKSPACE"
      "$TOOL" plan -input=false -out="$PLAN" "${scope[@]}"
      "$TOOL" show -json "$PLAN" >"$PLAN.json"
    - anchorwatch guard --plan "$PLAN.json" --digest "$DIGEST" --expires-at "$EXPIRES_AT"
    - |
      "$TOOL" apply -input=false "$PLAN"
