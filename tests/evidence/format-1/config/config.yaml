name: sample
cases:
- cases
lanes:
  hosted:
    model: hosted-1
    base_url: http://127.0.0.1:36399/v1
    resends: 0
    effort: low
    temperature: 0
    max_tokens: 50
    system: Be brief.
    wording: 'Quiz: {prompt}'
    headers:
      X-App: sample
    extra_body:
      seed: 7
    response_format:
      type: text
    conditions:
      region: eu
    price:
      input: 1
      output: 2
  retried:
    model: hosted-2
    base_url: http://127.0.0.1:36399/v1
    wire: anthropic
  agent:
    model: script-1
    harness: command
    command:
    - sh
    - -c
    - echo Lisbon | tee notes.txt
    env:
      MODE: quiz
  archive:
    model: old-1
    harness: recorded
    answers: answers.csv
round: first
head_to_head: true
hourly_rate_usd: 60
judge:
  model: judge
  base_url: http://127.0.0.1:36399/v1
