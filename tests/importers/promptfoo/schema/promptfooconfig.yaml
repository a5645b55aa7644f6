prompts: ["«{{ say }}» {{ n }}"]
providers:
  - id: openai:chat:echo
    config:
      response_format: {type: json_schema, json_schema: {name: city, schema: {type: object}}}
defaultTest:
  vars: {say: '{"city": "Oslo"}'}
tests:
  - {vars: {n: 1}, assert: [{type: contains, value: '"city":"Oslo"'}]}
  - {vars: {n: 2}, assert: [{type: contains, value: '"city": "Oslo"'}]}
  - {vars: {n: 3}, assert: [{type: contains, value: Oslo}, {type: is-json}]}
