checks:
- kind: json
  expected:
    a: 1
  schema:
    type: object
    required:
    - a
