# Include this in a benchmark repository, and set SUITECOV_GIT to the URL of suitecov's repository.
# A merge request checks the tasks that it touches; any other pipeline checks them all.
suitecov-check:
  image: rust:1-bookworm
  variables:
    GIT_DEPTH: "0"
    SUITECOV_PATHS: "."
    # Such as: --suites DIR --baseline FILE
    SUITECOV_ARGUMENTS: ""
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - apt-get update && apt-get install -y gcc-multilib clang clang-format
    - cargo install --locked --git "${SUITECOV_GIT:?set it to the URL of the suitecov repository}" suitecov
  script:
    - |
      read -ra words <<<"$SUITECOV_PATHS $SUITECOV_ARGUMENTS"
      suitecov check --confine-build "${words[@]}" ${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--changed-since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"} --output suitecov-check
  artifacts:
    when: always
    paths: [suitecov-check]
    reports:
      junit: suitecov-check/junit.xml
