"""How the templates of every page are read. Whatever is put into one stays text."""

import jinja2

from bakeoff.installation import TEMPLATES


def environment_for(folder: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
