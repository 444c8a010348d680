"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1400,900"""


class Browser:
    def __init__(self, port):
        self._address = f"http://127.0.0.1:{port}/session"
        flags = _FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)  # Root has no sandbox.
        options = {"args": flags, "binary": shutil.which("chromium") or ""}
        wishes = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}}
        self._address += "/" + self.call("", capabilities={"alwaysMatch": wishes})["sessionId"]

    def call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = Request(self._address + path, data, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)["value"]

    def open(self, path):
        self.call("/url", url=path.absolute().as_uri())

    def run(self, script):
        return self.call("/execute/sync", script=script, args=[])

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.run(f"return [...{found}].map((each) => each.textContent)")

    def click(self, selector):
        (element,) = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/click")

    def log(self):
        """Errors and other console lines since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]


@contextmanager
def chromium():
    with subprocess.Popen(
        ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            ports = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(next(filter(None, ports))[1])
            try:
                yield browser
            finally:
                browser.call("", "DELETE")
        finally:
            driver.terminate()
