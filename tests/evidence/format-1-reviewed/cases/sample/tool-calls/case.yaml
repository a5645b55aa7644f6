table: rows.jsonl
task_type: sample
group_column: conversation
reply_columns:
- tool
- calls
messages: '{{ messages }}'
tools: tools.json
checks:
- kind: tool_calls
  expected: '{{ calls }}'
  agreement: true
