repository:
  source: https://example.org/shop.git
  commit: 0123456789abcdef0123456789abcdef01234567
  setup: [make]
checks: [{kind: command, run: [make, test]}]
