"""The manual's pages and their examples."""

import re

from masklab.files import packaged

DOCS = packaged("docs")


def examples(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
