"""Chromium for the site's tests. No request for anything outside the site gets out."""

import os
import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

sync_api = pytest.importorskip(
    "playwright.sync_api", reason="needs Playwright: pip install playwright"
)

DESK = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_UNWANTED_FEATURES = (
    # Each window would load web pages of its own, for an address bar that nobody sees.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIReloadButton"),
    *("InitialWebUI", "PreloadTopChromeWebUI"),
    # This list replaces Playwright's, which has these.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("DestroyProfileOnBrowserClose", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PreconnectToSearch"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying"),
    *("OptimizationHints", "Translate"),
)

# Each piece of text whose contrast with what lies behind it is under WCAG's AA level.
_FAINT_TEXT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (layers) => {
    for (const colour of layers) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => c / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (e) =>
    e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : ["white"];
  const hasText = (e) => [...e.childNodes].some((n) => n.data?.trim());
  const shown = {opacityProperty: true, visibilityProperty: true};
  return [...document.body.querySelectorAll("*")]
    .filter((e) => hasText(e) && e.checkVisibility(shown))
    .filter((e) => {
      const paper = luminance(behind(e)) + 0.05;
      const ink = luminance([...behind(e), getComputedStyle(e).color]) + 0.05;
      return Math.max(ink / paper, paper / ink) < 4.5;
    })
    .map((e) => e.outerHTML.slice(0, 80));
}"""


@contextmanager
def chromium():
    names = filter(None, (os.environ.get("MACHINE_ROOM_CHROMIUM"), *_NAMES))
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH, or named by MACHINE_ROOM_CHROMIUM")
    # A second fence behind the routing below: no name resolves.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    unwanted = f"--disable-features={','.join(_UNWANTED_FEATURES)}"
    options = [offline, unwanted, "--disable-gpu"]
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=options)


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(site):
    """The address of a local server for the folder."""
    handler = partial(_Quiet, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Window:
    """A reader's window, and all that went wrong in it. Opening one is slow."""

    def __init__(self, browser, **device):
        self.root, self.faults = None, []
        context = browser.new_context(**device, permissions=["clipboard-read"])
        self.page = context.new_page()
        self._allow_only("about:blank")
        self.page.on("pageerror", lambda error: self._fault(f"script: {error}"))
        self.page.on("console", self._console)
        self._viewport = device["viewport"]

    def visit(self, site, scheme="light"):
        """Turn to a site, in a folder or on a local server."""
        self.leave()
        self._allow_only((site.as_uri() if isinstance(site, Path) else site) + "/")
        self.page.set_viewport_size(self._viewport)
        self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        self.page.mouse.move(0, 0)
        return self

    def minimise(self):
        """The page goes on as before, but Chromium stops drawing its own toolbar."""
        tools = self.page.context.new_cdp_session(self.page)
        window = tools.send("Browser.getWindowForTarget")["windowId"]
        change = {"windowId": window, "bounds": {"windowState": "minimized"}}
        tools.send("Browser.setWindowBounds", change)
        return self

    def leave(self):
        if self.page.url.startswith("file:"):
            self.page.evaluate("localStorage.clear()")
        if self.page.url != "about:blank":
            self.page.goto("about:blank")

    def open(self, name):
        self.page.goto(self.root + name)
        self.page.evaluate("document.fonts.ready")
        return self.page

    def unfold(self):
        self.page.evaluate(
            "document.querySelectorAll('details').forEach((d) => (d.open = true))"
        )

    def sideways_scroll_px(self):
        return self.page.locator("html").evaluate("e => e.scrollWidth - e.clientWidth")

    def faint_text(self):
        return self.page.evaluate(_FAINT_TEXT)

    def _allow_only(self, root):
        """By a pattern: to ask a function, every request would have to come here."""
        if root != self.root:
            self.root, context = root, self.page.context
            context.unroute_all()
            context.route(re.compile(f"^(?!{re.escape(root)})"), self._block)

    def _block(self, route):
        self._fault(f"outside request: {route.request.url}")
        route.abort()

    def _console(self, message):
        if message.type == "error":
            self._fault(f"console: {message.text} {message.location['url']}")

    def _fault(self, what):
        self.faults.append(f"{self.page.url.removeprefix(self.root)}: {what}")


def search_and_open(window, words, place):
    page = window.open("index.html")
    page.get_by_role("textbox", name="Search").press_sequentially(words)
    page.locator(f".md-search-result a[href*='{place}']").first.click()
    page.wait_for_url(f"**/{place}*")


def require_whole_and_narrow(window, site):
    """On every page, each image loads and nothing scrolls sideways."""
    too_wide, unloaded = {}, []
    for name in _pages_of(site):
        page = window.open(name)
        window.unfold()
        too_wide[name] = window.sideways_scroll_px()
        unloaded += page.evaluate(
            "[...document.images].filter((i) => !i.naturalWidth).map((i) => i.src)"
        )
    assert "reference/measurements.html" in too_wide
    too_wide = {name: px for name, px in too_wide.items() if px}
    assert not too_wide, too_wide
    assert not unloaded, unloaded


def _pages_of(site):
    """One source page stands for all, and only a server shows the 404 page."""
    names = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))
    sources = [name for name in names if name.startswith("source/")]
    return [name for name in names if name not in (*sources[1:], "404.html")]
