task_type: invoice
kind: ugly
verified: The vendor is the sender, and the German amount is read as 1250.
messages:
  - {role: system, content: Extract the vendor and the total as JSON.}
  - {role: user, content: Acme bills you $12.50 for paper.}
  - {role: assistant, content: '{"vendor": "Acme", "total": 12.50}'}
  - {role: user, content: 'Invoice from Blue Cafe. Total: $80.00'}
  - {role: assistant, content: '{"vendor": "Blue Cafe", "total": 80.00}'}
  - {role: user, content: 'Invoice from Kite GmbH to Delta Corp. Total: 1.250,00 EUR'}
checks:
  - {kind: json, expected: '{"vendor": "Kite GmbH", "total": 1250}', ignore: [currency]}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail}
