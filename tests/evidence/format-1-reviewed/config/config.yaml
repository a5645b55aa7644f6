name: sample
cases:
- cases/sample
- cases/hours
lanes:
  current:
    model: hosted-1
    base_url: http://127.0.0.1:38771/v1
    price:
      input: 10
      output: 20
  hosted-2:
    model: hosted-2
    base_url: http://127.0.0.1:38771/v1
    price:
      input: 1
      output: 2
judge:
  model: umpire
  base_url: http://127.0.0.1:38771/v1
  price:
    input: 1
    output: 2
attempts: 1
concurrency: 4
slices:
- tool
volume_per_month: 35
note: 25 of 25 logged requests.
user:
  model: customer
  base_url: http://127.0.0.1:38771/v1
  price:
    input: 1
    output: 2
