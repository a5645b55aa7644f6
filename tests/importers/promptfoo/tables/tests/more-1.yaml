- vars: file.yaml
  assert: [{type: contains, value: "file://tests/expected.txt"}]
