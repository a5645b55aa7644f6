name: keys
cases: [cases]
lanes:
  openai: {model: m, provider: openai}
  anthropic: {model: m, provider: anthropic}
  gemini: {model: m, provider: google}
  deepseek: {model: m, provider: deepseek}
  ollama: {model: m, provider: ollama}
  vllm: {model: m, provider: vllm}
  llama-cpp: {model: m, provider: llamacpp}
  pinned: {model: lab/m, provider: openrouter, host: deepinfra/fp8, quantization: fp8}
  address: {model: m, base_url: "https://example.org/v1/chat/completions"}
  named-address: {model: m, provider: groq, base_url: "https://example.org/openai/v1"}
  groq-by-address: {model: m, base_url: "https://api.groq.com/openai/v1"}
  spelt-address: {model: m, provider: Together, base_url: "https://api.together.xyz/v1"}
  wire: {model: m, base_url: "https://example.org", wire: anthropic}
  headers: {model: m, provider: openai, headers: {X-Team: blue, X-Api-Key: "Key ${TEAM_KEY}", X-App: "${APP}"}}
  effort: {model: m, provider: anthropic, effort: high}
  temperature: {model: m, provider: openai, temperature: 0}
  max-tokens: {model: m, provider: openai, max_tokens: 100}
  response-format: {model: m, provider: openai, response_format: {type: json_object}}
  extra-body: {model: m, provider: openai, extra_body: {seed: 7, top_p: 0.5, user: null}}
  system: {model: m, provider: openai, system: Be brief.}
  system-file: {model: m, provider: openai, system_file: system.md}
  wording: {model: m, provider: openai, wording: "Please: {prompt}"}
  skills: {model: m, provider: openai, skills: [skills/tone, system.md]}
  conditions: {model: m, provider: openai, conditions: {region: eu}}
  simulated: {model: m, provider: openai, simulated: true}
  version: {model: m, provider: openai, harness_version: "2"}
  empty: {model: m2, provider: openai, response_format: {}, extra_body: {}, system: "", simulated: false, wire: openai}
  not-in-the-key:
    {model: m3, provider: openai, lab: x, plan: Pro, accept_models: [n], timeout_s: 5, concurrency: 2, stream: false,
     resends: 0, api_key_env: OTHER, echoes_model: true, attachments: false, price: {input: 1, output: 2},
     costs: {tools_usd: 1}, data_path: eu, data_path_acceptable: false, rollback: flag, vouched: true}
  recorded: {model: old-1, harness: recorded, answers: answers.csv}
  recorded-with-route: {model: old-2, harness: recorded, provider: OpenAI, base_url: "https://example.org/v1/", effort: low}
  local: {model: org/m, harness: local}
  local-pinned: {model: org/m, harness: local, revision: abc, file: m.gguf, context: 2048, threads: 2, gpus: 1}
  local-file: {model: tiny.gguf, harness: local, max_tokens: 64}
  command: {model: m, harness: command, command: [python, agent.py, "{model}"]}
  command-full:
    {model: m, harness: command, command: "python {project}/agent.py", args: [--notes, system.md], env: {MODE: fast},
     pass_env: [TEAM_KEY], readable: [skills], relay: false, full_access: true, harness_version: "3", provider: openai}
  codex: {model: m, harness: codex, harness_version: 1.0.0}
  codex-plan: {model: m, harness: codex, harness_version: 1.0.0, sign_in: true, plan: Pro, effort: high}
  opencode: {model: m, harness: opencode, harness_version: 1.0.0, provider: openrouter, args: [system.md]}
  claude-code: {model: m, harness: claude-code, harness_version: 1.0.0, command: [npx, claude], env: {A: b}}
  gemini-cli: {model: m, harness: gemini-cli, harness_version: 1.0.0, full_access: true}
  qwen-code: {model: m, harness: qwen-code, harness_version: 1.0.0, base_url: "https://example.org/v1"}
  kimi: {model: m, harness: kimi, harness_version: 1.0.0, sign_in: true}
