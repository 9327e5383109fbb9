# A draft entry for fm-tools. Whoever submits it fills in each field that is marked TO FILL IN.
id: suitecov
name: suitecov
input_languages: [C]
project_url: TO FILL IN
spdx_license_identifier: Apache-2.0
benchexec_toolinfo_module: benchexec.tools.testcov
fmtools_format_version: "2.0"
fmtools_entry_maintainers: [] # TO FILL IN
maintainers: [] # TO FILL IN: ORCID, name, institution, country and URL of each
versions:
  - version: "@VERSION@"
    doi: TO FILL IN
    benchexec_toolinfo_options:
      [--memlimit, 6GB, --timelimit-per-run, "50", --verbose, --no-plots, --disable-info-files,
       --compiler, all, --reduction, BY_ORDER, --reduction-output, test-suite,
       --test-suite, "${witness}"]
    required_ubuntu_packages: [gcc, gcc-multilib, clang, clang-format]
competition_participations: [] # TO FILL IN: the track is "Validation of Test Suites"
techniques: []
frameworks_solvers: []
literature: []
