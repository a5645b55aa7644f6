name: trial
cases:
- cases
lanes:
  a:
    model: a
    base_url: http://127.0.0.1:40453/v1
  b:
    model: b
    base_url: http://127.0.0.1:40453/v1
judge:
  model: umpire
  base_url: http://127.0.0.1:40453/v1
head_to_head: true
