prompts: ["«{{ say }}»"]
providers: [openai:chat:echo]
defaultTest:
  vars: {maxLength: 4}
tests:
  - vars: {say: [tiny, too long]}
    assert: [{type: python, value: "len(output) <= context['vars']['maxLength']"}]
  - vars: {say: ['{"n": 0.6}', '{"n": 0.4}', broken]}
    assert: [{type: python, value: "json.loads(output)['n']", threshold: 0.5}]
  - vars: {say: [a b, ab]}
    assert:
      - type: not-python
        value: |
          words = output.split()
          if len(words) > 1:
              return {"pass": True, "score": 1, "reason": "Several words"}
          return "false"
  - vars: {say: ["1 + 1", "1 +", "two"]}
    assert: [{type: python, value: "eval(output) == 2"}]
  - vars: {say: [level, lever]}
    assert: [{type: python, value: "file://checks/words.py"}]
  - vars: {say: [abc, abcdef]}
    assert: [{type: python, value: "file://checks/words.py:short", config: {most: 3}}]
  - vars: {say: [tiny, too long]}
    assert: [{type: javascript, value: "output.length <= {{ maxLength }};"}]
  - vars: {say: ['{"n": 2}', '{"n": 0}', broken]}
    assert: [{type: javascript, value: "const o = JSON.parse(output); o.n * ';'.length"}]
  - vars: {say: [abc, xyz]}
    assert:
      - type: not-javascript
        value: |
          const pass = output.startsWith("a") && context.prompt.includes(output);
          return {pass, score: 0.5, reason: "Looked at the start"};
  - vars: {say: [level, lever]}
    assert: [{type: javascript, value: "file://checks/words.js"}]
  - vars: {say: [abc, abcdef]}
    assert: [{type: javascript, value: "file://checks/words.mjs:short", config: {most: 3}}]
  - vars: {say: ['{"city": "Oslo"}', '{"city": "Bergen", "not": "Oslo"}']}
    options: {transform: JSON.parse(output)}
    assert: [{type: equals, value: oslo, transform: output.city.toLowerCase()}]
  - vars: {say: [red, blue, green]}
    threshold: 0.6
    assert: [{type: contains, value: red, weight: 2}, {type: icontains-any, value: [BLUE, RED]}]
