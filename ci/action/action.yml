name: suitecov check
description: Checks that benchmark tasks are consistent, build, and keep their coverage
inputs:
  paths:
    description: Task definitions, .set files or folders, separated by spaces
    default: .
  changed-since:
    description: Check only what changed since this revision. The checkout must hold it
    default: ${{ github.event.pull_request.base.sha }}
  arguments:
    description: Further arguments, such as --suites DIR --baseline FILE
    default: ""
runs:
  using: composite
  steps:
    - name: Install suitecov
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/../../scripts/install-tools" demo
        cargo install --locked --path "$GITHUB_ACTION_PATH/../.."
    - name: Check the tasks
      shell: bash
      env:
        SUITECOV_PATHS: ${{ inputs.paths }}
        SUITECOV_SINCE: ${{ inputs.changed-since }}
        SUITECOV_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -ra words <<<"$SUITECOV_PATHS $SUITECOV_ARGUMENTS"
        status=0
        suitecov check --confine-build "${words[@]}" ${SUITECOV_SINCE:+--changed-since "$SUITECOV_SINCE"} --output suitecov-check || status=$?
        if [ -f suitecov-check/summary.md ]; then cat suitecov-check/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
