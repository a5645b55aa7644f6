import json


def right_orders_cancelled(output):
    assert "orders.json" in output.files, "No tool was used."
    orders = json.loads(output.files["orders.json"].read_text())
    cancelled = [name for name, status in orders.items() if status == "cancelled"]
    assert cancelled == output.row["cancelled"].split(), "The wrong orders are cancelled."
    assert output.answer.strip(), "The customer got no reply."
    return True
