name: judge
cases:
- cases/judged
lanes:
  a:
    model: a
    base_url: http://127.0.0.1:38175/v1
attempts: 1
judge:
  model: umpire
  base_url: http://127.0.0.1:38175/v1
