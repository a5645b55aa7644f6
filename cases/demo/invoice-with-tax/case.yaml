task_type: invoice
kind: hard
verified: The total includes the tax, and no field is added.
messages:
  - {role: system, content: Extract the vendor and the total as JSON.}
  - {role: user, content: Acme bills you $12.50 for paper.}
  - {role: assistant, content: '{"vendor": "Acme", "total": 12.50}'}
  - {role: user, content: 'Invoice from Blue Cafe. Total: $80.00'}
  - {role: assistant, content: '{"vendor": "Blue Cafe", "total": 80.00}'}
  - {role: user, content: 'Invoice from Orbit LLC. Subtotal $100.00, tax $8.00, total $108.00'}
checks:
  - {kind: json, schema: schema.json, expected: '{"vendor": "Orbit LLC", "total": 108}'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
