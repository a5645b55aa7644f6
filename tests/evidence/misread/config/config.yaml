name: trial
cases:
- cases
lanes:
  a:
    model: a
    base_url: http://127.0.0.1:39655/v1
