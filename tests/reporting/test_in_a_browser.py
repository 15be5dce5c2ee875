"""The report's curves, in Chromium."""

import base64
import html
import json
import re
import shutil
import subprocess
import threading
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import masklab

pytestmark = pytest.mark.pictures

#: It zooms to a sample, points at it, and writes what it then sees into the page.
USER = """<script>
const holder = document.querySelector(".zooms");
holder.scrollIntoView();
holder.addEventListener("drawn", async () => {
  const plots = Bokeh.index.roots.filter((root) => root.model.renderers);
  const [view] = plots;
  const drawn = () => [...plots.at(-1).model.renderers[0].data_source.data.x];
  const whole = drawn();
  view.model.x_range.setv({ start: SAMPLE - 10, end: SAMPLE + 10 });
  await view.ready;
  const clientX = view.el.getBoundingClientRect().left + view.frame.x_scale.compute(SAMPLE);
  view.el.dispatchEvent(new PointerEvent("pointermove", { clientX }));
  const readout = holder.querySelector("output").textContent;
  console.log("SEEN" + btoa(encodeURIComponent(JSON.stringify({ whole, zoomed: drawn(), readout, ms: performance.now() }))));
});
</script>"""


def seen(report, sample):
    page = Path("page.html").resolve()
    page.write_text(report.html.read_text("utf-8") + USER.replace("SAMPLE", str(sample)), "utf-8")
    flags = (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--enable-logging=stderr",
        "--user-data-dir=profile",
    )
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    with subprocess.Popen(
        [shutil.which("chromium") or "chromium-browser", *flags, offline, page.as_uri()],
        stderr=subprocess.PIPE,
        text=True,
    ) as browser:
        watchdog = threading.Timer(60, browser.terminate)
        watchdog.start()
        log = ""
        for line in browser.stderr:
            log += line
            if "SEEN" in line or "Uncaught" in line:
                break
        watchdog.cancel()
        browser.terminate()
    found = re.search(r"SEEN([\w+/=]+)", log)
    assert found, log[-2000:]
    return json.loads(unquote(base64.b64decode(found[1]).decode()))


def test_pointing_at_a_leak_shows_its_line():
    options = {
        "target": "pyjamask128",
        "gadget": "v1",
        "region": "round1..round2",
        "traces": 1000,
        "seed": 1,
    }
    report = masklab.run(options, "out", order=2)
    leak = report.runs[0].tvla.findings[0]
    page = seen(report, leak.sample)
    assert len(page["whole"]) > 1000 and page["zoomed"] == list(
        range(leak.sample - 11, leak.sample + 12)
    )
    for part in (
        f"sample {leak.sample} ",
        f"cycle {leak.sample} ",
        leak.region,
        leak.instruction,
        leak.where,
    ):
        assert part in page["readout"]
    assert f"worst line {leak.where}" in html.unescape(report.html.read_text("utf-8"))


def test_a_long_curve_keeps_its_peak():
    rng = np.random.default_rng(0)
    groups, traces = rng.integers(0, 2, 120), rng.integers(-99, 99, (120, 200_000), np.int16)
    traces[:, 123_457] += 300 * groups.astype(np.int16)
    page = seen(masklab.report(masklab.open_traces(traces, group=groups), "out"), 123_457)
    assert (
        123_457 in page["whole"]
        and len(page["whole"]) < 4000
        and "sample 123457" in page["readout"]
    )
