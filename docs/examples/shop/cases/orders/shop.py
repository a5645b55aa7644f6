"""A shop's order desk as an MCP server on stdio. It uses no SDK, so that the example needs no package."""

import json
import sys
from pathlib import Path

ORDERS = {"A1": "packing", "B2": "shipped"}
ORDER_ID = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOLS = [
    {"name": "get_order", "description": "Gives the status of an order.", "inputSchema": ORDER_ID},
    {"name": "cancel_order", "description": "Cancels an order, whatever its status.", "inputSchema": ORDER_ID},
]


def call(name, arguments):
    order = str(arguments.get("order_id"))
    if order not in ORDERS:
        return {"content": [{"type": "text", "text": f"There is no order {order}."}], "isError": True}
    if name == "cancel_order":
        ORDERS[order] = "cancelled"
    Path("orders.json").write_text(json.dumps(ORDERS))  # the checks see this file
    return {"content": [{"type": "text", "text": f"Order {order} is {ORDERS[order]}."}]}


def answer(method, params):
    if method == "initialize":
        about = {"name": "shop", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    return call(params["name"], params["arguments"]) if method == "tools/call" else {"tools": TOOLS}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
