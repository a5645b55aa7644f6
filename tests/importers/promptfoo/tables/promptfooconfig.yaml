prompts: file://prompt.md
providers: [openai:chat:echo, openai:chat:shout]
defaultTest: file://tests/default.yaml
tests:
  - file://tests/rows.csv
  - file://tests/lines.jsonl
  - file://tests/more-*.yaml
scenarios:
  - config: [{vars: {Topic: cats}}, {vars: {Topic: dogs}, assert: [{type: contains, value: dog}]}]
    tests: [{vars: {say: "I like {{ Topic }}"}, assert: [{type: contains, value: like}]}]
