# A model-only comparison: the lanes differ in nothing but the model. It needs OPENROUTER_API_KEY and costs money.
name: claims
job: checking claims against their sources
cases: [cases/claims]
lanes:
  frontier: {model: openai/gpt-5.2, provider: openrouter, effort: medium}
  candidate: {model: z-ai/glm-5.2, provider: openrouter, effort: medium}
baseline: frontier
repeats: 3
attempts: 2  # retry every failed answer, to see which lane mends its work when it is told what was wrong
concurrency: 2
timeout_s: 300
budget_usd: 1
