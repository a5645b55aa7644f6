checks:
- kind: equals
  expected: ok
