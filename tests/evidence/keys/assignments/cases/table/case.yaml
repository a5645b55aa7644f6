table: rows.csv
checks: [{kind: number, expected: "{{ answer }}", tolerance: 0.1, extract: "= (.*)", read: answer}]
