import os

with open(os.environ["BAKEOFF_ANSWER"]) as answer:
    assert answer.read() == "ok", "It must say ok."
