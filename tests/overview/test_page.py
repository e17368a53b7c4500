"""`status -o html`, as Chromium lays it out."""

import html
import json
import re

import pytest

from sandbox.browser import dom_of
from tests.overview.builders import busy
from tests.questions.builders import HOST, cluster_queue
from tests.support import gangkeeper, node, write

MARKUP = "<img src=x onerror=alert(1)>&"
# The page allows no script, so a second page frames it and measures.
MEASURING = """<iframe style="width: {width}px; height: 900px; border: 0" srcdoc="{page}" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({{
    width: page.documentElement.scrollWidth,
    height: page.documentElement.scrollHeight,
    squares: all('.nodes i').filter(each => each.offsetWidth >= 8).length,
    outside: all('img, script, link, a, [src]').length,
    text: page.body.innerText,
  }})"></iframe>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """5,000 nodes in 20 blocks, and 60 queues."""
    labels = (
        {"example.com/block": f"b{i // 256}", "example.com/rack": f"r{i // 32}", HOST: f"n{i}"}
        for i in range(4992)
    )
    state = [*busy("kueue"), *(node(each[HOST], each) for each in labels)]
    state += [cluster_queue(MARKUP, 8), *(cluster_queue(f"team-{i}", 8) for i in range(58))]
    file = write(tmp_path_factory.mktemp("page") / "state.yaml", *state)
    return gangkeeper("status", "--cluster", file, "-o", "html").stdout


@pytest.mark.slow
@pytest.mark.parametrize(("width", "most_screens"), [(1280, 5), (400, 12)])
def test_the_page_stays_readable_at_5000_nodes(page, width, most_screens, tmp_path):
    file = tmp_path / "measuring.html"
    file.write_text(
        '<meta charset="utf-8"><body>' + MEASURING.format(width=width, page=html.escape(page))
    )
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom_of(file), re.S)[1]))
    assert seen["width"] <= width
    assert seen["height"] < most_screens * 900
    assert (seen["squares"], seen["outside"]) == (5000, 0)
    assert MARKUP in seen["text"]
    assert "ImagePullBackOff" in seen["text"]
