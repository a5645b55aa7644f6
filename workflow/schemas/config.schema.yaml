$schema: https://json-schema.org/draft/2020-12/schema
title: A bakeoff config
description: Paths are relative to the project folder.
# The titles are the manual's list of keys. `python -m bakeoff.reports.reference` writes it again.
type: object
additionalProperties: false
required: [name, cases, lanes]
properties:
  name:
    title: The outputs go to `results/<name>/`
    type: string
    minLength: 1
  cases:
    title: "[Case folders](cases.md), or folders of them"
    type: array
    minItems: 1
    items: {type: string, minLength: 1}
  lanes:
    title: "[Lanes](#a-lane) by name"
    type: object
    minProperties: 1
    additionalProperties: {$ref: "#/$defs/lane"}
  baseline:
    title: The lane that you use today. By default the first
    type: string
  repeats:
    title: How often each lane answers each case
    type: integer
    minimum: 1
    maximum: 10000
  attempts:
    title: By default a failure gets a retry if production could make one. 1 never retries, and 2 always does
    type: integer
    minimum: 1
    maximum: 2
  timeout_s:
    title: For one request, or one attempt of an agent
    <<: &seconds {type: number, exclusiveMinimum: 0, maximum: 604800}
  concurrency:
    title: Calls in flight, over all lanes
    <<: &concurrency {type: integer, minimum: 1, maximum: 256}
  budget_usd:
    title: "The [most that one run may spend](rate-limits.md#the-budget). `none` lifts it"
    type: [string, number]
    minimum: 0
    pattern: "^([Nn]one|(\\d{1,18}(\\.\\d*)?|\\.\\d+)([eE][+-]?\\d{1,2})?)$"
    description: an amount in dollars such as 25, or none
  hourly_rate_usd:
    title: The price of people's time
    <<: &amount {type: number, minimum: 0}
  margin:
    title: How much worse still counts as [good enough](decision.md)
    type: number
    minimum: 0
    exclusiveMaximum: 1
  round:
    title: Change it to buy fresh answers and keep the old ones
    type: string
  variants:
    title: "[Forms of the request](races.md#twins) that each lane tries"
    type: object
    minProperties: 1
    additionalProperties: {$ref: "#/$defs/variant"}
  judge:
    title: The [judge](judge.md), written like a lane
    $ref: "#/$defs/judge"
  user:
    title: "The lane that [plays the user](conversations.md#a-simulated-user)"
    $ref: "#/$defs/lane"
  head_to_head:
    title: The judge also compares answers side by side
    type: boolean
  routes:
    title: "The [route that a model must take](catalog.md#sanctioned-routes)"
    type: object
    additionalProperties: {$ref: "#/$defs/route"}
  job:
    title: The work in a few words, for the report
    type: string
  note:
    title: Shown at the top of the report
    type: string
  mode:
    title: "`race` and `olympiad` give a tally or medals in place of a decision"
    enum: [bakeoff, race, olympiad]
  max_repair_minutes:
    title: Keeps out a candidate whose results take reviewers longer to mend
    <<: *amount
  whole_lanes:
    title: "Decides even though [both model and prompt differ](decision.md#what-varies)"
    type: boolean
  failure_cost_usd:
    title: What one bad result costs you
    <<: *amount
  max_p95_latency_s:
    title: Holds back a candidate whose 95th percentile is slower
    <<: *seconds
  slices:
    title: Columns within whose values the lanes are also compared
    type: array
    items: {type: string, minLength: 1}
  policies:
    title: "[Cascades and routes](policies.md) by name"
    type: object
    additionalProperties: {$ref: "#/$defs/policy"}
  volume_per_month:
    title: Results a month, which turns costs into bills
    type: number
    exclusiveMinimum: 0
  production_cached_share:
    title: "The share of production's input that is [read from a cache](costs.md#caching)"
    type: number
    minimum: 0
    maximum: 1
  early_stopping:
    title: Buys [only what the choice needs](search.md)
    type: boolean
  sandbox:
    title: "`off` runs agents and checks [unconfined](../SECURITY.md)"
    enum: [required, "off", auto]
  limits:
    title: "An agent's [memory, processes and disk](../SECURITY.md#limits)"
    type: object
    additionalProperties: false
    properties: {memory_gib: &most {type: number, exclusiveMinimum: 0, maximum: 1000000}, processes: *most, disk_gib: *most}
  report_text:
    title: "`false` leaves prompts and answers out of the report"
    type: boolean
  recheck:
    title: Set by [`bakeoff recheck`](rollout.md)
    type: string
    minLength: 1
    description: a file that bakeoff recheck has written
  batch_above:
    title: Up to so many cells, [each step is a job](snakemake.md)
    type: integer
    minimum: 0
  batch_size:
    title: Cells in a [cluster's](cluster.md) job. By default an hour of calls
    type: integer
    minimum: 1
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
        system:
          title: A system prompt
          type: string
        system_file:
          title: The same, from a file
          type: string
        wording:
          title: Text around each prompt, for which `{prompt}` stands
          type: string
        messages:
          title: "A whole prompt in place of a [Jinja case's](tables.md#jinja)"
          type: [string, array]
          minItems: 1
          items: {type: object, format: message}
        skills:
          title: Files or folders that the model gets with every case
          <<: &words {type: array, items: {type: string}}
        effort:
          title: Reasoning effort, in the provider's words
          type: string
        temperature:
          title: Sent only if given
          type: number
          minimum: 0
        max_tokens:
          title: Sent only if given. Anthropic needs one, and gets 16,000
          type: integer
          minimum: 1
        response_format:
          title: As OpenAI spells it
          type: object
        extra_body:
          title: More fields for the request. `null` removes one
          type: object
  route:
    type: object
    additionalProperties: false
    minProperties: 1
    properties: &route
      harness:
        title: "`api`, `local`, `recorded`, `command` or an [agent CLI](agents.md)"
        type: string
      provider:
        title: "A [known provider](lanes.md#providers), or any label beside a `base_url`"
        type: string
      base_url:
        title: The API's root, usually ending in `/v1`
        type: string
        pattern: "^https?://[^/\\s]\\S*$"
        description: an address that starts with http:// or https://
      host:
        title: "[Pins OpenRouter's host](catalog.md#pinning-a-host)"
        type: string
      quantization:
        title: Pins that host's weights
        type: string
      plan:
        title: The subscription that pays for it
        type: string
  lane:
    description: Each harness adds its own options to these.
    type: object
    plugins: harnesses
    required: [model]
    properties: &lane
      <<: [*route, *variant]
      model:
        title: The exact id
        type: string
        minLength: 1
      lab:
        title: Its maker, where the name does not tell
        type: string
      simulated:
        title: Marks a mock, which is never ranked or judged
        type: boolean
      adapted:
        title: The file of a prompt that [`bakeoff adapt`](adapt.md) wrote. Only held-out cases judge the lane
        type: string
      logged:
        title: The replies of an [imported log](logs.md) stand as its answers
        type: boolean
      conditions:
        title: Free labels, such as a region
        <<: *labels
      accept_models:
        title: Other reported names that count as this model
        <<: *words
      timeout_s:
        title: In place of the config's
        <<: *seconds
      concurrency:
        title: A lower limit for this lane. Local models and agent CLIs start at 1
        <<: *concurrency
      override_route:
        title: Runs off its sanctioned route, unranked
        type: boolean
      wire:
        title: "`openai`, `anthropic` or `responses`. A known provider brings its own"
        enum: [openai, anthropic, responses]
      api_key_env:
        title: The variable that holds the key
        type: string
        pattern: "^(?!.*[A-Za-z0-9]{24})[A-Za-z_][A-Za-z0-9_]{0,63}$"
        description: the name of an environment variable, never the key itself
      headers:
        title: More HTTP headers. `${NAME}` is read from the environment
        <<: *labels
      echoes_model:
        title: The server only repeats the name that it was sent
        type: boolean
      attachments:
        title: Whether the model takes images and PDFs
        type: boolean
      stream:
        title: Whether replies are streamed
        type: boolean
      resends:
        title: How often a request is sent again after a server's error
        type: integer
        minimum: 0
        maximum: 20
      outage_s:
        title: How long an [outage](rate-limits.md) is waited out
        type: number
        minimum: 0
        maximum: 86400
      harness_version:
        title: The version that an agent CLI must have
        type: string
      price:
        title: "Its [prices](costs.md#prices): `input`, `output`, `cache_read`, `cache_write` and `cache_write_1h` for a million tokens, `web_searches` for a thousand"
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
      cached_share:
        title: The share of its input that production would read from a cache
        type: number
        minimum: 0
        maximum: 1
      costs:
        title: "[Costs that bakeoff cannot see](costs.md#prices)"
        type: object
        additionalProperties: false
        properties: {invoice_usd: *amount, plan_share_usd: *amount, tools_usd: *amount, machine_usd_per_hour: *amount}
      data_path:
        title: Where your data goes
        type: string
      data_path_acceptable:
        title: "`false` keeps it out"
        type: boolean
      rollback:
        title: How you would go back
        type: string
      vouched:
        title: You confirm its model, where no receipt can
        type: boolean
  judge:
    type: object
    plugins: harnesses
    required: [model]
    properties:
      <<: *lane
      head_to_head: {type: boolean}
