prompts: ["«{{ say }}» {{ n }}"]
providers:
  - id: openai:chat:echo
    config:
      tools: [{type: function, function: {name: refund, parameters: {type: object, properties: {id: {type: string}}}}}]
defaultTest:
  vars: {say: ["refund()", "One moment. refund()", "I cannot"]}
  assert: [{type: latency, threshold: 600000}]
tests:
  - {name: forbids, vars: {n: 1}, assert: [{type: not-contains, value: refund}]}
  - {vars: {n: 2}, assert: [{type: contains, value: '"name":"refund"'}]}
  - {vars: {n: 3}, assert: [{type: regex, value: 'arguments.*A7'}]}
  - {vars: {n: 4}, assert: [{type: is-json}]}
  - {vars: {n: 5}, assert: [{type: contains-json}]}
  - {vars: {n: 6}, assert: [{type: starts-with, value: One moment}]}
  - {vars: {n: 7}, assert: [{type: javascript, value: 'output[0]?.function?.name === "refund"'}]}
  - {vars: {n: 8}, assert: [{type: is-valid-openai-tools-call}]}
