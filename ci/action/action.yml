name: suitecov check
description: Checks that benchmark tasks are consistent, build, and keep their coverage
inputs:
  paths:
    description: Task definitions, .set files or folders, separated by spaces or line breaks
    default: .
  changed-since:
    description: Check only what changed since this revision. The checkout must hold it
    default: ${{ github.event.pull_request.base.sha }}
  arguments:
    description: Further arguments, such as --suites DIR --baseline FILE
    default: ""
  wheel:
    description: The path or URL of suitecov's wheel. Without one, suitecov is built from source, which takes minutes
    default: ""
runs:
  using: composite
  steps:
    - name: Install the compilers
      shell: bash
      run: '"$GITHUB_ACTION_PATH/../../scripts/install-tools" demo'
    - name: Install suitecov
      shell: bash
      env:
        SUITECOV_WHEEL: ${{ inputs.wheel }}
      run: |
        root=$RUNNER_TEMP/suitecov
        if [ -n "$SUITECOV_WHEEL" ]; then
          python3 -m pip install --no-index --upgrade --target "$root" -- "$SUITECOV_WHEEL"
        else
          cargo install --locked --root "$root" --path "$GITHUB_ACTION_PATH/../.."
        fi
        echo "$root/bin" >>"$GITHUB_PATH"
    - name: Check the tasks
      shell: bash
      env:
        SUITECOV_PATHS: ${{ inputs.paths }}
        SUITECOV_SINCE: ${{ inputs.changed-since }}
        SUITECOV_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        words="${SUITECOV_PATHS:-.} $SUITECOV_ARGUMENTS"
        read -ra split <<<"${words//[$'\r\n']/ }"
        status=0
        suitecov check --confine-build "${split[@]}" ${SUITECOV_SINCE:+--changed-since "$SUITECOV_SINCE"} --output suitecov-check || status=$?
        if [ -f suitecov-check/summary.md ]; then cat suitecov-check/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
