import html
import json
import re

import markdown
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from emcom.errors import EmcomError
from emcom.studies.publishing import publish, results_page

PIECES = ["<script>", "</td>", "`", "``", "\\", "|", "[a](b)", "![a](b)", "{: onclick=x }", "&lt;", " ", "a", "*", "\n"]


def record(text):
    claim = {"claim": text, "published": text, "measured": 1.0, "ci95": None, "verdict": "fails", "test": text}
    facts = dict.fromkeys(("study", "description", "paper", "command", "hardware"), text)
    return facts | {"claims": [claim], "notes": [text], "overrides": {}, "versions": {}, "duration_s": 1}


def rendered(text):
    page = results_page([record(text)])
    return markdown.markdown(page[page.index("## ") :], extensions=["tables", "attr_list", "fenced_code"])


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
@example("<script>alert(1)</script>")
@example("\\`<script>`")
def test_users_text_stays_text(text):
    page = rendered(text)
    plain = {"h2", "p", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "code"}
    assert set(re.findall(r"</?([^>]*)>", page)) <= plain
    assert page.count("<td>") == 7


def test_text_reads_as_it_was_written():
    assert "a < b & [c] | d\\e <code>x < y</code>" in html.unescape(rendered("a < b & [c] | d\\e `x < y`"))


def test_a_folder_of_other_json_is_refused_and_left_alone(tmp_path):
    (mine := tmp_path / "results" / "mine.json").parent.mkdir()
    mine.write_text(json.dumps({"precious": 1}))
    with pytest.raises(EmcomError, match=r"mine\.json"):
        publish(docs=tmp_path)
    assert [path.name for path in tmp_path.rglob("*.*")] == ["mine.json"]
