task_type: invoice
kind: ordinary
verified: The answer has the schema's two fields, and both are right.
messages:
  - {role: system, content: Extract the vendor and the total as JSON.}
  - {role: user, content: Acme bills you $12.50 for paper.}
  - {role: assistant, content: '{"vendor": "Acme", "total": 12.50}'}
  - {role: user, content: 'Invoice from Blue Cafe. Total: $80.00'}
  - {role: assistant, content: '{"vendor": "Blue Cafe", "total": 80.00}'}
  - {role: user, content: Pine Studio bills you $45.00 for design.}
checks:
  - {kind: json, schema: schema.json, expected: '{"vendor": "Pine Studio", "total": 45}'}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
