checks:
- kind: equals
  expected: ok
feedback: none
