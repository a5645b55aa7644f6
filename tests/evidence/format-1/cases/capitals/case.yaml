checks:
- kind: equals
  expected: '{{ capital }}'
table: rows.csv
task_type: geography
