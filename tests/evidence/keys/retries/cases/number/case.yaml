checks:
- kind: number
  expected: '4'
