$schema: https://json-schema.org/draft/2020-12/schema
title: A bakeoff case.yaml
description: The manual explains each key (bakeoff docs cases). Paths are relative to the case folder.
type: object
additionalProperties: false
properties:
  task_type: {type: string, minLength: 1}
  kind: {enum: [ordinary, hard, ugly, changed-constraint, correct-stop]}
  critical: {type: boolean}
  table: {type: string}
  template: {enum: [plain, jinja]}
  id_column: {type: string, minLength: 1}
  group_column: {type: string, minLength: 1}
  messages:
    description: In OpenAI's chat form, or the placeholder of a column that holds them.
    type: [string, array]
    minItems: 1
    items: {type: object, format: message}
  tools: {description: "A list, the name of a JSON file, or a placeholder."}
  tool_choice: {description: "auto, none, required, a tool's name, or a placeholder."}
  response_format: {type: [string, object]}
  settings: {type: [string, object]}
  tool_results: {type: [string, object]}
  mcp: {description: "A server's command, or its address.", type: array, format: command, minItems: 1, items: {type: string}}
  mcp_network: {type: boolean}
  mcp_pass_env:
    type: array
    items:
      type: string
      pattern: "^(?!.*[A-Za-z0-9]{24})[A-Za-z_][A-Za-z0-9_]{0,63}$"
      description: the name of an environment variable, never the key itself
  turns: {type: [string, array], items: {type: string}}
  user: {type: string}
  max_turns: {type: integer, minimum: 1, maximum: 1000}
  expect_files: &words {type: array, items: {type: string, minLength: 1}}
  reply_columns: *words
  verbatim: *words
  from_traffic: {type: boolean}
  verified: {type: string}
  feedback: {enum: [full, none, hide_tests]}
  unchecked: {type: boolean}
  checks: {type: array, items: {$ref: "#/$defs/check"}}
  fixtures:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [path, expect]
      properties: {path: {type: string}, expect: {enum: [pass, fail]}, mentions: *words, row: {type: string}}
  repository:
    type: object
    additionalProperties: false
    required: [source]
    properties:
      source: {type: string}
      commit: {type: string}
      fix: {type: string}
      setup: *words
      hidden_tests: {type: string}
      test_paths: *words
  session_validator: {type: array, format: command, minItems: 1, items: {type: string}}
$defs:
  check:
    description: Each kind adds its own options to these.
    type: object
    plugins: checks
    required: [kind]
    properties:
      kind: {type: string}
      name: {type: string}
      guard: {type: boolean}
      in_production: {type: boolean}
      agreement: {type: boolean}
      answer_key: {type: boolean}
