name: variants
cases: [cases/plain]
round: autumn
repeats: 2
lanes:
  command: {model: m, harness: command, command: [python, agent.py], env: {A: b}, extra_body: {seed: 1}, system: Old.}
variants:
  plain: {}
  tuned: {system_file: system.md, env: {C: d}, extra_body: {top_p: 1}, temperature: 0.7}
