expect_files: [sum.json]
checks:
  - {kind: json, expected: {sum: 3}, schema: {type: object}, tolerance: 0.5, unordered: true, ignore: [why], bare: true}
  - {kind: command, run: [python, "{case}/check.py"], timeout_s: 5, network: true, guard: true}
