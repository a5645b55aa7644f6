checks:
- kind: regex
  pattern: ^o
- kind: contains
  expected: ok
