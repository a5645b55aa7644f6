"""Evidence as an earlier version would have stored it."""

import json
import shutil


def rewrite_attempts(project, change):
    """Makes the stored attempts those of an earlier version."""
    for path in [*project.evidence.rglob("attempt*.json"), *project.evidence.rglob("turn-*.json")]:
        change(attempt := json.loads(path.read_bytes()))
        path.unlink()
        path.write_text(json.dumps(attempt))
    shutil.rmtree(project.results)
