task_type: date
kind: changed-constraint
verified: The answer is the right date, written as DD.MM.YYYY, and nothing else.
messages:
  - {role: system, content: Write the date as DD.MM.YYYY.}
  - {role: user, content: 'March 5, 2021'}
  - {role: assistant, content: '05.03.2021'}
  - {role: user, content: 'October 17, 1999'}
  - {role: assistant, content: '17.10.1999'}
  - {role: user, content: 'November 23, 2018'}
checks:
  - {kind: regex, name: day first, pattern: '^\s*\d\d\.\d\d\.\d{4}\s*$'}
  - {kind: contains, name: right date, expected: '23.11.2018'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
