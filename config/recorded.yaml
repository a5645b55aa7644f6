# Answers that were made elsewhere, checked here. No model is called.
name: recorded
note: These answers were made up to show the file's format. No model called example-old or example-new exists.
cases: [cases/demo/dates, cases/demo/order-number, cases/demo/no-order-number]
lanes:
  old: {model: example-old, harness: recorded, answers: config/example-answers.jsonl}
  new: {model: example-new, harness: recorded, answers: config/example-answers.jsonl}
baseline: old
