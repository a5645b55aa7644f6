prompts:
  - '[{"role": "system", "content": "Be brief"}, {"role": "user", "content": "«{{ say }}»"}]'
providers:
  - id: openai:chat:echo
    config:
      apiBaseUrl: "{{ env.OPENAI_BASE_URL }}"
      apiKey: "{{ env.OPENAI_API_KEY }}"
      temperature: 0.7
      max_tokens: 50
      top_p: 0.9
      seed: 7
      top_k: 5
      reasoning_effort: low
      max_completion_tokens: 60
      stop: [END]
      frequency_penalty: 0.1
      response_format: {type: json_object}
      passthrough: {user: tester}
  - openai:gpt-4o-mini:
      config: {omitDefaults: true}
  - id: openai:chat:o3-mini
    config: {reasoning_effort: low, max_completion_tokens: 900, temperature: 1}
  - openai:responses:echo
  - anthropic:messages:claude-haiku-4-5
  - id: anthropic:messages:claude-opus-4-7
    config: {max_tokens: 300, stop_sequences: [END]}
  - file://provider.yaml
evaluateOptions: {repeat: 2}
tests:
  - vars: {say: ["json: yes", "json: no"]}
    assert: [{type: contains, value: "yes"}]
