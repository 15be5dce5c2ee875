import re
import tomllib

import pytest

from masklab.campaign import config
from masklab.files import packaged

DOCS = packaged("docs")


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_python_examples_run(capsys):
    exec("\n".join(examples("python.md", "python")), {})
    assert capsys.readouterr().out.startswith("leak")


def test_the_config_example_loads():
    assert len(config.load(tomllib.loads(*examples("config.md", "toml"))).runs) == 4


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text().lower()
