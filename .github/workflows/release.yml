# Builds the wheel and the competition archive for a tag, and keeps them with the run. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  dist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: make dist
      - name: Try the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install --no-index dist/*.whl
          cp packaging/smoketest.sh "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/smoketest.sh"
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$("$RUNNER_TEMP/wheel/bin/testcov" --version)"
      - uses: actions/upload-artifact@v4
        with:
          name: suitecov-${{ github.ref_name }}
          path: dist
          if-no-files-found: error
