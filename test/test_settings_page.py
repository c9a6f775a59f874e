import runpy
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def test_the_settings_page_is_current():
    expected = runpy.run_path(str(DOCS / "make_settings.py"))["page"]()
    assert (DOCS / "settings.md").read_text(encoding="utf-8") == expected, "run python docs/make_settings.py"
