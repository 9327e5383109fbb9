format_version: '2.0'

input_files: 'gate.c'

properties:
  - property_file: ../properties/unreach-call.prp
    expected_verdict: false
  - property_file: ../properties/coverage-branches.prp
  - property_file: ../properties/coverage-error-call.prp

options:
  language: C
  data_model: ILP32
