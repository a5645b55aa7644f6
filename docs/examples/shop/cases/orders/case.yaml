table: requests.csv
messages:
  - role: system
    content: You work for a shop. Use the tools to do what the customer asks. An order that has shipped cannot be cancelled.
  - {role: user, content: "{{ request }}"}
mcp: [python, "{case}/shop.py"]
max_turns: 6
verified: Exactly the right orders are cancelled, and the customer gets a reply.
checks:
  - {kind: python, call: "checks.py:right_orders_cancelled"}
fixtures:
  - {path: fixtures/good, expect: pass}
  - {path: fixtures/bad, expect: fail, mentions: [wrong orders]}
