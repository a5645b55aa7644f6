prompts:
  - "Hello {{userName}}{{ missing }}. Say «{{ say | upper }}»"
  - file://prompts/two.txt
  - {id: "file://prompts/chat.json", label: Chat, config: {temperature: 0.5}}
  - file://prompts/*.yaml
  - file://prompts/history.j2
  - raw: "{{ count + 1 }} {{ flag }} {{ numbers }} {{ order | dump }} {{ order.items.length }} {% if none_yet %}«{{ say }}»{% elseif flag === true %}x{% endif %}"
    label: values
providers: [openai:chat:echo]
defaultTest:
  vars:
    count: 2
    flag: true
    numbers: [1, 2.5]
    none_yet: []
    order: {items: [{name: pen}], note: é}
    history: [{role: user, content: Hi}, {role: assistant, content: "Hello \"you\""}]
    critical: very
  assert:
    - {type: contains, value: "yes"}
    - {type: python, value: "context['vars']['userName'] in context['prompt']"}
tests:
  - vars: {userName: Kim, say: "yes\n"}
  - vars: {userName: "A \"B\"", say: "yes, {{ critical }}"}
  - vars: {userName: Lee, say: "file://prompts/note.md"}
