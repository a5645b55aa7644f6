task_type: order-number
kind: ordinary
verified: The answer is the order number and nothing else.
messages:
  - {role: system, content: 'Copy the order number. If there is none, say NONE.'}
  - {role: user, content: Order 4410 is late.}
  - {role: assistant, content: '4410'}
  - {role: user, content: Please call me back.}
  - {role: assistant, content: NONE}
  - {role: user, content: 'Can you cancel order 9027?'}
  - {role: assistant, content: '9027'}
  - {role: user, content: Your app is slow.}
  - {role: assistant, content: NONE}
  - {role: user, content: 'Where is order 7315?'}
checks:
  - {kind: equals, expected: '7315'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
