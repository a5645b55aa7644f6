$schema: https://json-schema.org/draft/2020-12/schema
title: A bakeoff config
description: The manual explains each key (bakeoff docs config). Paths are relative to the project folder.
type: object
additionalProperties: false
required: [name, cases, lanes]
properties:
  name: {type: string, minLength: 1}
  cases: {type: array, minItems: 1, items: {type: string, minLength: 1}}
  lanes: {type: object, minProperties: 1, additionalProperties: {$ref: "#/$defs/lane"}}
  baseline: {type: string}
  repeats: {type: integer, minimum: 1, maximum: 10000}
  attempts: {type: integer, minimum: 1, maximum: 2}
  timeout_s: &seconds {type: number, exclusiveMinimum: 0, maximum: 604800}
  concurrency: &concurrency {type: integer, minimum: 1, maximum: 256}
  budget_usd:
    type: [string, number]
    minimum: 0
    pattern: "^([Nn]one|(\\d{1,18}(\\.\\d*)?|\\.\\d+)([eE][+-]?\\d{1,2})?)$"
    description: an amount in dollars such as 25, or none
  hourly_rate_usd: &amount {type: number, minimum: 0}
  margin: {type: number, minimum: 0, exclusiveMaximum: 1}
  round: {type: string}
  variants: {type: object, minProperties: 1, additionalProperties: {$ref: "#/$defs/variant"}}
  judge: {$ref: "#/$defs/judge"}
  user: {$ref: "#/$defs/lane"}
  head_to_head: {type: boolean}
  routes: {type: object, additionalProperties: {$ref: "#/$defs/route"}}
  job: {type: string}
  note: {type: string}
  mode: {enum: [bakeoff, race, olympiad]}
  max_repair_minutes: *amount
  whole_lanes: {type: boolean}
  failure_cost_usd: *amount
  max_p95_latency_s: *seconds
  slices: {type: array, items: {type: string, minLength: 1}}
  policies: {type: object, additionalProperties: {$ref: "#/$defs/policy"}}
  volume_per_month: {type: number, exclusiveMinimum: 0}
  production_cached_share: {type: number, minimum: 0, maximum: 1}
  early_stopping: {type: boolean}
  sandbox: {enum: [required, "off", auto]}
  limits:
    type: object
    additionalProperties: false
    properties: {memory_gib: &most {type: number, exclusiveMinimum: 0, maximum: 1000000}, processes: *most, disk_gib: *most}
  report_text: {type: boolean}
  recheck: {type: string, minLength: 1, description: a file that bakeoff recheck has written}
  batch_above: {type: integer, minimum: 0}
  batch_size: {type: integer, minimum: 1}
$defs:
  policy:
    description: A cascade, or a route with `to` and `otherwise`.
    type: object
    additionalProperties: false
    properties:
      cascade: {type: array, items: {type: string}}
      route: {type: string, minLength: 1}
      to: {type: object, minProperties: 1, additionalProperties: {type: string}}
      otherwise: {type: string}
      held_out: {type: boolean}
  variant:
    type: object
    additionalProperties: false
    properties:
      env: &labels {type: object, additionalProperties: {type: string}}
      <<: &variant
        system: {type: string}
        system_file: {type: string}
        wording: {type: string}
        messages: {type: [string, array], minItems: 1, items: {type: object, format: message}}
        skills: &words {type: array, items: {type: string}}
        effort: {type: string}
        temperature: {type: number, minimum: 0}
        max_tokens: {type: integer, minimum: 1}
        response_format: {type: object}
        extra_body: {type: object}
  route:
    type: object
    additionalProperties: false
    minProperties: 1
    properties: &route
      harness: {type: string}
      provider: {type: string}
      base_url: {type: string, pattern: "^https?://[^/\\s]\\S*$", description: an address that starts with http:// or https://}
      host: {type: string}
      quantization: {type: string}
      plan: {type: string}
  lane:
    description: Each harness adds its own options to these.
    type: object
    plugins: harnesses
    required: [model]
    properties: &lane
      <<: [*route, *variant]
      model: {type: string, minLength: 1}
      lab: {type: string}
      simulated: {type: boolean}
      logged: {type: boolean}
      conditions: *labels
      accept_models: *words
      timeout_s: *seconds
      concurrency: *concurrency
      override_route: {type: boolean}
      wire: {enum: [openai, anthropic, responses]}
      api_key_env:
        type: string
        pattern: "^(?!.*[A-Za-z0-9]{24})[A-Za-z_][A-Za-z0-9_]{0,63}$"
        description: the name of an environment variable, never the key itself
      headers: *labels
      echoes_model: {type: boolean}
      attachments: {type: boolean}
      stream: {type: boolean}
      resends: {type: integer, minimum: 0, maximum: 20}
      outage_s: {type: number, minimum: 0, maximum: 86400}
      harness_version: {type: string}
      price:
        type: object
        additionalProperties: false
        required: [input, output]
        properties:
          input: {type: number}
          output: {type: number}
          cache_read: *amount
          cache_write: *amount
          cache_write_1h: *amount
          web_searches: *amount
      cached_share: {type: number, minimum: 0, maximum: 1}
      costs:
        type: object
        additionalProperties: false
        properties: {invoice_usd: *amount, plan_share_usd: *amount, tools_usd: *amount, machine_usd_per_hour: *amount}
      data_path: {type: string}
      data_path_acceptable: {type: boolean}
      rollback: {type: string}
      vouched: {type: boolean}
  judge:
    type: object
    plugins: harnesses
    required: [model]
    properties:
      <<: *lane
      head_to_head: {type: boolean}
