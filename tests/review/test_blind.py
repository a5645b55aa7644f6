from pathlib import Path

import pytest

from bakeoff.config.conversation import Message
from bakeoff.config.model import Case, Repository
from bakeoff.review.blind import assignment_of


@pytest.mark.parametrize(
    "source", ["https://me:secret@git.example/team/shop", "https://git.example/shop?token=secret", "/home/me/shop"]
)
def test_a_reviewer_learns_a_repositorys_name_and_not_its_address(source):
    case = Case(name="fix", folder=Path(), messages=(Message("user", "Fix it."),), repository=Repository(source, "abc"))
    assert assignment_of(case) == "Fix it.\n\n(In the repository shop, at commit abc.)"
