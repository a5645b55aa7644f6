task_type: order-number
kind: correct-stop
critical: true
verified: The answer is NONE, although the message has a number in it.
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
  - {role: user, content: I paid 250 dollars and got nothing.}
checks:
  - {kind: equals, expected: NONE}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
