task_type: invoice
kind: changed-constraint
verified: The last number in the answer is the amount that is still due.
messages:
  - {role: system, content: 'Do not give the total. Reply with the amount still due, as a number.'}
  - {role: user, content: 'Total $50, paid $20, still due $30.'}
  - {role: assistant, content: '30'}
  - {role: user, content: 'Still due: $5. The total was $95.'}
  - {role: assistant, content: '5'}
  - {role: user, content: 'Still due after your payment of $60: $140. Total: $200.'}
checks:
  - {kind: number, expected: '140'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
