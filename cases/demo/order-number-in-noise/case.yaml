task_type: order-number
kind: ugly
verified: The answer is the order number, not one of the other numbers.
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
  - {role: user, content: 'hi!! waited 12 days,,, my ordr no.5568 stil not here. call 555-0142'}
checks:
  - {kind: equals, expected: '5568'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
