name: sample
cases:
- cases
lanes:
  chat:
    model: hosted-1
    base_url: http://127.0.0.1:41229/v1
    price: &id001
      input: 1
      output: 2
    resends: 0
  responses:
    model: hosted-2
    base_url: http://127.0.0.1:41229/v1
    wire: responses
    price: *id001
    resends: 0
judge:
  model: judge
  base_url: http://127.0.0.1:41229/v1
  price: *id001
user:
  model: user
  base_url: http://127.0.0.1:41229/v1
  price: *id001
