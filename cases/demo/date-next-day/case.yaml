task_type: date
kind: hard
verified: The date has moved on by a day, into the next year.
messages:
  - {role: system, content: Write the date as YYYY-MM-DD.}
  - {role: user, content: 'March 5, 2021'}
  - {role: assistant, content: '2021-03-05'}
  - {role: user, content: '17 October 1999'}
  - {role: assistant, content: '1999-10-17'}
  - {role: user, content: 'the day after December 31, 2023'}
checks:
  - {kind: equals, expected: '2024-01-01', extract: '\d{4}-\d\d-\d\d'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
