# Include this in a benchmark repository. A merge request checks the tasks that it touches; the
# default branch checks them all. It takes these variables:
#
#   SUITECOV_WHEEL      the path or URL of suitecov's wheel
#   SUITECOV_GIT        without a wheel: the URL of suitecov's repository, which is then built
#   SUITECOV_PATHS      task definitions, .set files or folders; by default the whole repository
#   SUITECOV_ARGUMENTS  further arguments; those that a contributor needs too belong in suitecov.toml
#
# The job gives none of them a value, since that would override the one in your own `variables`.
suitecov-check:
  image: rust:1-bookworm
  variables:
    # The base of a merge request must be in the clone, however shallow your other jobs want it.
    GIT_DEPTH: "0"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends gcc-multilib clang clang-format libclang-rt-dev git python3-pip
    - |
      root=$(mktemp -d)
      if [ -n "${SUITECOV_WHEEL-}" ]; then
        python3 -m pip install --no-index --target "$root" -- "$SUITECOV_WHEEL"
      else
        cargo install --locked --root "$root" --git "${SUITECOV_GIT:?set it, or SUITECOV_WHEEL}" suitecov
      fi
      export PATH="$root/bin:$PATH"
  script:
    - |
      words="${SUITECOV_PATHS:-.} ${SUITECOV_ARGUMENTS-}"
      read -ra split <<<"${words//[$'\r\n']/ }"
      suitecov check --confine-build "${split[@]}" ${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--changed-since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"} --output suitecov-check
  artifacts:
    when: always
    paths: [suitecov-check]
    reports:
      junit: suitecov-check/junit.xml
      codequality: suitecov-check/code-quality.json
