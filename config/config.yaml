# The demo: two small models that run on this machine, with no key or account. config/README.md has other examples.
name: demo
note: >-
  This demo only proves the plumbing. Two tiny models on a dozen toy cases say nothing about which model should do
  your work. Their cost is their time on this machine, at a made-up rent of $0.10 an hour.
job: reading invoices, dates and order numbers
cases: [cases/demo]
lanes:
  smollm2-360m:
    harness: local
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    temperature: 0
    max_tokens: 60
    context: 2048
    costs: {machine_usd_per_hour: 0.10}
  smollm2-135m:
    harness: local
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    temperature: 0
    max_tokens: 60
    context: 2048
    costs: {machine_usd_per_hour: 0.10}
baseline: smollm2-360m
