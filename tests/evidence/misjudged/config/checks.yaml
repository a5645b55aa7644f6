name: checks
cases:
- cases/check-disk
- cases/check-timeout
lanes:
  a:
    model: a
    base_url: http://127.0.0.1:38175/v1
    timeout_s: 3
    resends: 0
attempts: 1
