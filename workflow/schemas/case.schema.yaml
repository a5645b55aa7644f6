$schema: https://json-schema.org/draft/2020-12/schema
title: A bakeoff case.yaml
description: docs/cases.md explains each key. Paths are relative to the case folder.
type: object
additionalProperties: false
properties:
  task_type: {type: string, minLength: 1}
  kind: {enum: [ordinary, hard, ugly, changed-constraint, correct-stop]}
  critical: {type: boolean}
  table: {type: string}
  messages:
    type: array
    minItems: 1
    items:
      type: object
      additionalProperties: false
      required: [role, content]
      properties: {role: {enum: [system, user, assistant]}, content: {type: string}}
  expect_files: &words {type: array, items: {type: string, minLength: 1}}
  verified: {type: string}
  feedback: {enum: [full, none]}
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
    required: [source, commit]
    properties: {source: {type: string}, commit: {type: string}, setup: *words, hidden_tests: {type: string}}
  session_validator: &command {type: array, format: command, minItems: 1, items: {type: string}}
$defs:
  check:
    type: object
    additionalProperties: false
    required: [kind]
    properties:
      kind: {enum: [equals, number, contains, regex, json, command]}
      name: {type: string}
      guard: {type: boolean}
      read: {type: string}
      expected: {description: "Text; for the kind json also a list or a mapping."}
      extract: {type: string}
      pattern: {type: string}
      ignore_case: {type: boolean}
      absent: {type: boolean}
      tolerance: {type: number, minimum: 0}
      schema: {description: "A JSON Schema, or the name of a file that holds one."}
      bare: {type: boolean}
      unordered: {type: boolean}
      ignore: *words
      run: *command
      timeout_s: {type: number, exclusiveMinimum: 0, maximum: 86400}
      network: {type: boolean}
    allOf:
      - if: {properties: {kind: {const: equals}}}
        then:
          required: [expected]
          propertyNames: {enum: [kind, name, guard, read, expected, extract, ignore_case, absent]}
      - if: {properties: {kind: {const: number}}}
        then:
          required: [expected]
          propertyNames: {enum: [kind, name, guard, read, expected, extract, ignore_case, tolerance]}
      - if: {properties: {kind: {const: contains}}}
        then:
          required: [expected]
          propertyNames: {enum: [kind, name, guard, read, expected, extract, ignore_case, absent]}
      - if: {properties: {kind: {const: regex}}}
        then:
          required: [pattern]
          propertyNames: {enum: [kind, name, guard, read, pattern, extract, ignore_case, absent]}
      - if: {properties: {kind: {const: json}}}
        then:
          propertyNames:
            enum: [kind, name, guard, read, expected, schema, extract, ignore_case, tolerance, bare, unordered, ignore]
      - if: {properties: {kind: {const: command}}}
        then:
          required: [run]
          propertyNames: {enum: [kind, name, guard, run, timeout_s, network]}
