id: openai:chat:shout
label: with tools
config:
  tools: file://tools.json
  tool_choice: auto
