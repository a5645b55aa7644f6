checks:
- kind: equals
  expected: ok
table: rows.csv
