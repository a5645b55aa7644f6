"""A made-up history to time the scoreboard on: python tests/support/large_history.py DIR LANES ROUNDS CASES"""

import random
import sys
from pathlib import Path

from bakeoff.config.digests import digest
from bakeoff.store.history import SERIES, Outcomes, PastLane, PastOutcome, history_dir
from bakeoff.store.store import Store


def write_history(project, lanes, rounds, cases):
    store, chance = Store(project / "results" / "evidence"), random.Random(1)
    for model in (f"model-{n}" for n in range(lanes)):
        lane = PastLane(id=digest(model), name=model, model=model, harness="api", provider="mock", settings={})
        for year in map(str, range(1900, 1900 + rounds)):
            at = f"{year}-01-01T00:00:00.000+00:00"
            cells = tuple(
                PastOutcome(
                    key=(key := digest([model, year, case])),
                    attempt=key[:20],
                    at=at,
                    case=f"table/{case}",
                    task_type=f"type-{case % 5}",
                    prompt=digest(case)[:12],
                    checks=digest(case)[12:24],
                    first_try=(passed := chance.random() < 0.7),
                    accepted=passed,
                    served_by=model,
                    machine="desk",
                    input_tokens=chance.randrange(100, 5000),
                    output_tokens=chance.randrange(10, 900),
                    duration_s=round(chance.uniform(0.2, 9), 4),
                    cost_usd=round(chance.random() / 100, 8),
                )
                for case in range(cases)
            )
            record = Outcomes(at=at, comparison="large", round=year, lane=lane, cells=cells, as_reported=True)
            history_dir(store, "large", year, lane.id).append(SERIES, record, durable=False)


if __name__ == "__main__":
    write_history(Path(sys.argv[1]), *map(int, sys.argv[2:]))
