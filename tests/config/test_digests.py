import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.config.digests import digest, slug

seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(st.dictionaries(st.text(), st.text() | st.integers()))
def test_a_digest_ignores_the_order_of_keys(mapping):
    assert digest(mapping) == digest(dict(reversed(mapping.items())))


@seeded
@given(st.text(min_size=2), st.data())
def test_a_digest_sees_where_one_text_ends_and_the_next_begins(text, data):
    one, other = data.draw(st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True))
    assert digest([text[:one], text[one:]]) != digest([text[:other], text[other:]])


@seeded
@given(st.text(max_size=400), st.sampled_from([str.upper, str.swapcase, lambda name: name + " "]))
def test_a_slug_is_safe_and_tells_similar_names_apart(name, similar):
    assert re.fullmatch(r"[a-z0-9][a-z0-9_+.-]{0,59}", slug(name))
    assert (slug(name) == slug(similar(name))) == (name == similar(name))
