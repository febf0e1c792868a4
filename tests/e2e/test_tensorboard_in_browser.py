"""What a person sees of the export in a browser."""

import pytest

from harness import wait_until
from harness.browser import chromium

pytestmark = pytest.mark.heavy

# The elements that are laid out and match a selector, in shadow trees too.
FIND = """
const find = (root) => [...root.querySelectorAll("*")].flatMap(
    (e) => (e.shadowRoot ? [e, ...find(e.shadowRoot)] : [e]));
return find(document).filter((e) => e.matches(arguments[0]) && e.getClientRects().length > 0)"""


@pytest.fixture
def browser(world):
    with chromium(world) as driver:
        yield driver


def read(browser, selector, expression="e.textContent.trim()"):
    return browser.execute_script(f"{FIND}.map((e) => {expression})", selector)


def test_scalars_images_hparams_and_projector(world, server, browser):
    world.python("""
        import numpy, tensorboardX
        random = numpy.random.default_rng(0)
        exp = trackd.init("seen", params={"optimizer": {"name": "adamw"}}, logs_path="tb")
        for step in range(50):
            exp.log({"loss": 8 / (step + 15)}, step, mode="train")
            exp.log({"loss": 9 / (step + 15)}, step, mode="eval")
        with tensorboardX.SummaryWriter("tb") as writer:
            writer.add_image("sample", random.random((3, 24, 48)), 1)
            writer.add_embedding(random.random((37, 5)), metadata=list(range(37)))
    """)
    wait_until(lambda: list(server.export.glob("p/seen/projector_config.pbtxt")))
    board = world.board(server.export, "rust")
    wait_until(
        lambda: board.tags("images") and board.hparams() and board.curve("p/seen/eval", "loss")
    )

    def visit(tab):
        browser.get(f"{board.url}?tab={tab}#{tab}")

    visit("scalars")
    vertices = "e.getAttribute('d').split('L').length"
    wait_until(lambda: read(browser, "path.line[d]", vertices).count(50) >= 2)
    browser.save_screenshot(world.folder / "scalars.png")

    visit("images")
    wait_until(lambda: 48 in read(browser, "img", "e.naturalWidth"))
    browser.save_screenshot(world.folder / "images.png")

    visit("hparams")
    cells = {"p/seen", "optimizer.name", "adamw", "train.loss", "0.12500"}
    wait_until(lambda: cells <= set(read(browser, "vaadin-grid-cell-content")))
    browser.save_screenshot(world.folder / "hparams.png")

    visit("projector")
    for _ in range(2):
        browser.switch_to.frame(wait_until(lambda: browser.execute_script(FIND, "iframe"))[0])
    wait_until(lambda: read(browser, ".numDataPoints, .dim") == ["37", "5"])
    browser.save_screenshot(world.folder / "projector.png")
