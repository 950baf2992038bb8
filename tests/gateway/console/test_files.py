"""Attaching and downloading, in Chromium."""

from playwright.sync_api import expect
from support.browser import press, sign_in

PAGE = b"<script>window.ran = 1</script>" + b"\r\n\0\xff" * 400_000


def test_a_file_is_attached_and_comes_back_only_as_a_download(browser, daemon):
    daemon.configure({"door": {"max_file_bytes": 2 << 20}})
    page = sign_in(browser, daemon.start())
    page.locator("#row-ada a").click()
    chooser, box = page.get_by_label("Attach files"), page.get_by_role("textbox", name="Message")
    box.fill("Look")
    chooser.set_input_files({"name": "big", "mimeType": "text/plain", "buffer": bytes(3 << 20)})
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("max_file_bytes")
    expect(box).to_have_value("Look")

    chooser.set_input_files({"name": "<b>é; x.html", "mimeType": "text/html", "buffer": PAGE})
    press(page, "Send")
    link = page.locator("#messages").get_by_role("link", name="<b>é; x.html")
    with page.expect_download() as download:
        link.click()
    assert download.value.path().read_bytes() == PAGE
    headers = page.request.get(link.get_attribute("href")).headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment;")
    expect(chooser).to_have_value("")
    assert page.faults == []
