checks:
- kind: label
  expected: '{{ truth }}'
  labels:
  - ham
  - spam
table: rows.csv
