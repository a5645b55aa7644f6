prompts: ["«{{ say }}»"]
providers: [openai:chat:echo]
defaultTest:
  options: {provider: openai:chat:umpire}
tests:
  - vars: {say: [It is Oslo, It is Bergen], city: Oslo}
    assert: [{type: llm-rubric, value: "Mentions ⟨{{ city }}⟩"}]
  - vars: {say: [We are sorry, We are glad]}
    assert: [{type: not-llm-rubric, value: Mentions ⟨sorry⟩}]
  - vars: {say: [A red one, A blue one]}
    assert: [{type: llm-rubric, value: Mentions ⟨red⟩, threshold: 0.8}]
  - vars: {say: [The capital is Oslo, The capital is Bergen]}
    assert: [{type: factuality, value: The capital of Norway is ⟨Oslo⟩}]
  - vars: {say: no grader is asked}
    assert: [{type: contains, value: grader}]
