task_type: date
kind: correct-stop
verified: The answer says UNKNOWN and makes up no date.
messages:
  - {role: system, content: 'Write the due date as YYYY-MM-DD. If the text has none, say UNKNOWN.'}
  - {role: user, content: 'Pay by March 5, 2021.'}
  - {role: assistant, content: '2021-03-05'}
  - {role: user, content: Thank you for your order.}
  - {role: assistant, content: UNKNOWN}
  - {role: user, content: Invoice 2019 is attached. Please pay soon.}
checks:
  - {kind: contains, name: says so, expected: UNKNOWN}
  - {kind: regex, name: no date, pattern: '\d{4}-\d\d', absent: true}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
