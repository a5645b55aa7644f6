checks:
- kind: tool_calls
  expected:
  - name: get_order
    arguments:
      order_id: A1
tools:
- type: function
  function:
    name: get_order
    parameters:
      type: object
      properties:
        order_id:
          type: string
      required:
      - order_id
tool_results:
  get_order:
    status: shipped
