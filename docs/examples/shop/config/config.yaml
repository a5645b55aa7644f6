name: shop
job: order support
cases: [cases]
attempts: 1
lanes:
  granite: {model: ibm-granite/granite-4.0-350m, harness: local, temperature: 0, max_tokens: 200}
