checks:
- kind: number
  expected: '{{ expected }}'
table: rows.csv
