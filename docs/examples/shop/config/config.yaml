name: shop
job: order support
cases: [cases]
attempts: 1
lanes:
  granite:
    harness: local
    model: ibm-granite/granite-4.0-350m
    temperature: 0
    max_tokens: 200
