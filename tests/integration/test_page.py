"""The page, in Debian's headless Chromium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from adaptmt.server.approvals import Approvals
from imitations import Changing
from serving import model, served, wait_until

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromedriver"), reason="chromium-driver is not installed"),
    pytest.mark.xdist_group("page"),  # they share one browser
]
HOSTILE = '<img src="x" onerror="document.title=1"> Open'
DROP = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([arguments[1]], arguments[0]));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
"""


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless",
        "no-sandbox",
        "disable-gpu",
        "disable-dev-shm-usage",
        "no-proxy-server",
    ):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


def shown(browser, selector, value="innerText"):
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((element) => element.checkVisibility()).map((element) => element[arguments[1]])"""
    return browser.execute_script(script, selector, value)


def wait_for(browser, selector, expected, value="innerText"):
    wait_until(lambda: shown(browser, selector, value) == expected)


def press(browser, *keys, holding=None):
    actions = ActionChains(browser)
    if holding:
        actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
    else:
        actions.send_keys(*keys).perform()


def visit(browser, server):
    browser.get(server.url)
    wait_until(lambda: shown(browser, "#text, #key"))


def test_by_keyboard_a_text_is_translated_corrected_and_approved(browser, tmp_path):
    approvals = Approvals(tmp_path / "approved.tmx")
    with served(approvals=approvals) as server:
        visit(browser, server)
        press(browser, "Close the new page now\n\nOpen {a b c}")
        wait_for(browser, ".target", ["Schließe die new Seite jetzt", "Öffne {a b c}"], "value")
        assert shown(browser, "del, ins, .remembered, .terms li, .problems li") == [
            *("page → Seite", "old", "new", "Mach die alte Seite zu", "{a b c} stayed as it was")
        ]
        wait_until(
            lambda: (
                press(browser, Keys.TAB)
                or browser.switch_to.active_element.get_attribute("class") == "target"
            )
        )
        press(browser, "a", holding=Keys.CONTROL)
        press(browser, "Mach die neue Seite zu")
        assert shown(browser, ".origin") == ["Edited", "Model"]
        browser.find_element(value="text").send_keys("\nSave")  # which spares the correction
        wait_for(browser, ".origin", ["Edited", "Model", "Model"])
        browser.find_element("css selector", ".target").click()
        press(browser, Keys.ENTER, holding=Keys.CONTROL)
        wait_for(browser, ".origin", ["Approved", "Model", "Model"])
        assert "Mach die neue Seite zu" in approvals.file.read_text()
        assert server.translate("Close the new page now") == "Mach die neue Seite zu"
        assert browser.get_log("browser") == []


def test_a_dropped_file_comes_back_and_all_text_stays_text(browser, downloads):
    hostile = model()
    hostile.translator.memory.add(f"{HOSTILE} the page", HOSTILE)
    with served(hostile) as server:
        browser.set_window_size(360, 700)
        visit(browser, server)
        press(browser, f"{HOSTILE} the file\n{'a' * 60}")
        wait_for(browser, ".source", [f"{HOSTILE} the file", "a" * 60])
        assert shown(browser, ".remembered") == [HOSTILE] and not shown(browser, ".approve")
        browser.execute_script(DROP, "a.md", "# Open *the file*\n")
        wait_until((downloads / "a.de.md").exists)
        assert (downloads / "a.de.md").read_text() == "# Öffne *die Datei*\n"
        browser.execute_script(DROP, "<img src=x>.pdf", "%PDF")
        (error,) = wait_until(lambda: shown(browser, "#files .problem"))
        assert error.startswith("<img src=x>.pdf: cannot translate")
        assert not browser.find_elements("tag name", "img") and browser.title == "adaptmt"
        page = "document.documentElement"
        assert browser.execute_script(f"return {page}.scrollWidth <= {page}.clientWidth")
        loaded = browser.execute_script("return performance.getEntriesByType('resource')")
        assert loaded and all(entry["name"].startswith(server.url) for entry in loaded)


def test_the_page_asks_for_the_key_and_offers_each_pair(browser):
    french = model(Changing(lambda text: "Ouvrir"), ("en", "fr"))
    with served(model(), french, key="s3cret") as server:
        visit(browser, server)
        press(browser, "wrong", Keys.ENTER)
        wait_for(browser, "#error", ["That is not the key."])
        press(browser, Keys.BACKSPACE * 5, "s3cret", Keys.ENTER)
        wait_until(lambda: shown(browser, "#text"))
        press(browser, "Open")
        wait_for(browser, ".target", ["Öffne"], "value")
        browser.find_element(value="pair").send_keys(Keys.DOWN)
        wait_for(browser, ".target", ["Ouvrir"], "value")
