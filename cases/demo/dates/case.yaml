task_type: date
kind: ordinary
table: rows.csv
verified: The last date in the answer is the right one, written as YYYY-MM-DD.
messages:
  - {role: system, content: Write the date as YYYY-MM-DD.}
  - {role: user, content: 'March 5, 2021'}
  - {role: assistant, content: '2021-03-05'}
  - {role: user, content: '17 October 1999'}
  - {role: assistant, content: '1999-10-17'}
  - {role: user, content: '{{ text }}'}
checks:
  - {kind: equals, expected: '{{ expected }}', extract: '\d{4}-\d\d-\d\d'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
