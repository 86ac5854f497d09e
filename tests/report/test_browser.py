from browser import chromium, console_errors, requests


def test_a_report_is_whole_offline_and_keeps_text_as_text(awkward, tmp_path):
    fit, labels = awkward
    fit.report(page := tmp_path / "report.html")
    with chromium(width=420) as browser:
        browser.get(page.as_uri())

        def each(selector, expression):
            script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
            return browser.execute_script(script, selector)

        assert console_errors(browser) == []
        assert requests(browser) == [page.as_uri()]
        assert each("script, img", "e.tagName") == []
        names = {f"p[{label}]" for label in labels}
        assert names <= set(each("td", "e.textContent"))
        assert {name for name in names if len(name) < 36} <= set(each("svg text", "e.textContent"))
        assert '</pre><img src="missing.png">' in each("pre", "e.textContent")[0]
        heights = each(".plot svg", "e.getBoundingClientRect().height")
        assert len(heights) >= 5 and min(heights) > 30
        assert each("html", "e.scrollWidth <= innerWidth") == [True]
        assert all(each("nav a[href^='#s']", "document.querySelector(e.hash) !== null"))
