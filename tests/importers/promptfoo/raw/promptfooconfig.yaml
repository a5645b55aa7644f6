prompts: ["«{{ say }}» {{ n }}"]
providers: [openai:chat:echo]
defaultTest:
  vars: {say: ["<thinking>Is it Bern?</thinking>\nIt's Oslo", "It's Oslo", "It’s Oslo", "It's Oslo\n", " STRASSE"]}
tests:
  - {vars: {n: 1}, assert: [{type: contains, value: <thinking>}]}
  - {vars: {n: 2}, assert: [{type: not-contains, value: Bern}]}
  - {vars: {n: 3}, assert: [{type: equals, value: It's Oslo}]}
  - {vars: {n: 4}, assert: [{type: regex, value: "It's Oslo$"}]}
  - {vars: {n: 5}, assert: [{type: icontains-any, value: [straße, bern]}]}
  - {vars: {n: 6}, assert: [{type: starts-with, value: STR}]}
  - {vars: {n: 7}, assert: [{type: python, value: '"<thinking>" in output'}]}
  - {vars: {n: 8}, assert: [{type: equals, value: "It's Oslo\n"}]}
