"""The page that `inspect --html` writes, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from building import Builder, jsonl
from installing import debian_package

ATTACK = (
    "</span></article><script>document.title='taken'</script><img src=x onerror=\"document.title='taken'\">"
)


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    if driver := shutil.which("chromedriver"):
        service = webdriver.ChromeService(driver)
    else:
        root = debian_package("chromium-driver")
        options.binary_location = str(root / "usr/lib/chromium/chromium")
        libraries = os.pathsep.join(map(str, [*root.glob("**/lib/*-linux-gnu"), *root.glob("**/pulseaudio")]))
        variables = {**os.environ, "LD_LIBRARY_PATH": libraries}
        service = webdriver.ChromeService(str(root / "usr/bin/chromedriver"), env=variables)
    # The page is a local file, so the browser is kept from looking up any host.
    for flag in (
        "--headless=new",
        "--no-sandbox",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, service) as started:
        yield started


def test_the_page_works_and_its_data_stays_text(browser, cli, tmp_path):
    dataset = Builder(tmp_path).file("a.jsonl", jsonl([ATTACK, "second row", "", "third row", "second row"]))
    cli("inspect", dataset.path, "--html", tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())

    def shown():
        (tokens,) = (row for row in browser.find_elements(By.CLASS_NAME, "tokens") if row.is_displayed())
        return tokens

    assert browser.title == str(dataset.path)
    assert shown().text == ATTACK + "<|endoftext|>"
    assert [plot.size["height"] > 100 for plot in browser.find_elements(By.TAG_NAME, "svg")] == [True, True]
    assert "dropped: empty 1 20.0%" in browser.find_element(By.TAG_NAME, "body").text

    browser.find_element(By.ID, "next").click()
    assert shown().text == "second row<|endoftext|>"
    token = shown().find_element(By.TAG_NAME, "span")
    tooltip = "return getComputedStyle(arguments[0], '::after').content"
    assert browser.execute_script(tooltip, token) == "none"
    webdriver.ActionChains(browser).move_to_element(token).perform()
    assert browser.execute_script(tooltip, token) == f'"{dataset[1]["input_ids"][0]}"'

    browser.find_element(By.LINK_TEXT, "see row 3").click()
    assert "a.jsonl:5" in shown().find_element(By.XPATH, "..").text
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
