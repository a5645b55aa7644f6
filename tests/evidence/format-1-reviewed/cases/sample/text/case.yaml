table: rows.jsonl
task_type: sample
group_column: conversation
reply_columns:
- tool
- reply
messages: '{{ messages }}'
tools: tools.json
checks:
- kind: tool_calls
  name: no call
  expected: []
  agreement: true
- kind: judge
  reference: '{{ reply }}'
  agreement: true
