description: Text assertions
prompts:
  - "Say «{{ say }}»"
providers:
  - openai:chat:echo
  - id: openai:chat:shout
    label: Loud one
assertionTemplates:
  city: {type: contains, value: Oslo}
defaultTest:
  vars: {city: Oslo}
  assert:
    - {type: not-icontains, value: sorry}
tests:
  - description: Equal
    vars: {say: [Oslo, OSLO, Oslo., "Sorry, Oslo"]}
    assert: [{type: equals, value: "{{ city }}"}]
  - vars: {say: ["42", "42.0"]}
    assert: [{type: equals, value: 42}]
  - vars: {say: [Oslo, Bergen]}
    assert: [{type: not-equals, value: Oslo}]
  - vars: {say: [a, '["a", "b"]']}
    assert: [{type: equals, value: '["a", "b"]'}]
  - vars: {say: ['{"b": [1, 2], "a": "x"}', '{"a": "x", "b": [2, 1]}', 'So {"a": "x", "b": [1, 2]}']}
    assert: [{type: equals, value: {a: x, b: [1, 2]}}]
  - vars: {say: ['{"a":1}', '{"a": 2}', plain]}
    assert: [{type: not-equals, value: {a: 1}}]
  - vars: {say: [In Oslo, In oslo]}
    assert: [{$ref: "#/assertionTemplates/city"}]
  - vars: {say: [In OSLO, In Bergen]}
    assert: [{type: icontains, value: oslo, metric: place}]
  - vars: {say: [a cat sat, concatenate]}
    assert: [{type: contains, value: " cat "}]
  - vars: {say: [I refuse, I agree]}
    assert: [{type: not-contains, value: refuse}]
  - vars: {say: [red, blue, 7 green, "[1]"]}
    assert: [{type: contains-any, value: [red, 7, "[1]"]}]
  - vars: {say: [Red, "x, y", x]}
    assert: [{type: icontains-any, value: 'RED, "X, Y"'}]
  - vars: {say: [red and Oslo, red, blue]}
    assert: [{type: contains-all, value: [red, "{{ city }}"]}]
  - vars: {say: [Red and Blue, Blue]}
    assert: [{type: icontains-all, value: [red, blue]}]
  - vars: {say: ["red\nor (blue)", red, green]}
    assert: [{type: not-contains-all, value: [red, (blue)]}]
  - vars: {say: [Red Blue, Red]}
    assert: [{type: not-icontains-all, value: [red, blue]}]
  - vars: {say: [red, Red, green]}
    assert: [{type: not-contains-any, value: [red, blue]}]
  - vars: {say: [1. Yes, 1x Yes, So 1. Yes]}
    assert: [{type: starts-with, value: 1. Y}]
  - vars: {say: [As an AI, Not as an AI]}
    assert: [{type: not-starts-with, value: As an}]
  - vars: {say: ["2026-01", "٢٠٢٦-٠١", "x\n2026-01"]}
    assert: [{type: regex, value: '^\d{4}-\d\d$'}]
  - vars: {say: ["go\u00a0go", go stop, égo go]}
    assert: [{type: regex, value: '\b(?<word>\w+)\s\k<word>'}]
  - vars: {say: ["a\nb", ab]}
    assert: [{type: not-regex, value: 'a[^]b'}]
  - vars: {say: ['{"a": 1}', "3", "```json\n{}\n```", "{a: 1}", NaN]}
    assert: [{type: is-json}]
  - vars: {say: ['{"a": 1}', words]}
    assert: [{type: not-is-json}]
  - vars: {say: ['{"pair": [1, "a"]}', '{"pair": ["a", 1]}', "{}"]}
    assert:
      - type: is-json
        value: &schema
          type: object
          required: [pair]
          properties: {pair: {type: array, items: [{type: number}, {type: string}]}}
  - vars: {say: ['So {"a": 1}.', "```json\n[{\"a\": 1}]\n```", "[1, 2]", "3", none]}
    assert: [{type: contains-json}]
  - vars: {say: ['{"pair": []} or {"b": 1}', '{"b": {"pair": []}}']}
    assert: [{type: contains-json, value: *schema}]
  - vars: {say: ['So {"a": 1}.', words]}
    assert: [{type: not-contains-json}]
  - vars: {say: [red blue, red]}
    assert:
      - {type: assert-set, assert: [{type: contains, value: red}, {type: contains, value: blue}]}
      - {type: contains, value: never, weight: 0}
  - vars: {say: Sorry}
    options: {disableDefaultAsserts: true}
  - vars: {say: ['{"a": true}', '{"a": 1.0}']}
    assert: [{type: not-equals, value: {a: 1}}]
  - vars: {say: ['{"link": "https://example.org/a?b=c"}', '{"link": "nowhere"}', '{"link": null}']}
    assert: [{type: is-json, value: {type: object, properties: {link: {type: string, format: uri, nullable: true}}}}]
  - vars: {say: [short, far too long]}
    options: {disableDefaultAsserts: true}
    assert: [{type: regex, value: '^.{0,9}$'}]
