"""Tables: what is read back, what TensorBoard shows, and what is refused."""

import datetime
import html
import re
import urllib.error

import numpy
import pandas
import PIL.Image
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import trackd
from harness import eventually, size_of, wait_until


def last(exp, tag):
    return exp.stored().values(tag).values[-1]


def pages(board, tag, **query):
    """The HTML of the Text tab, by step."""
    try:
        listed = board.get("plugin/text/text", run="p/a", tag=tag, **query)
    except urllib.error.HTTPError:
        return {}
    return {text["step"]: text["text"] for text in listed}


def cells_in(page):
    """The rows as a browser shows them. Any markup but a line break stays in the result as "?"."""

    def shown(cell):
        return html.unescape(re.sub("<[^>]*>", "?", cell.replace("<br>", "\n")))

    return [
        [shown(cell) for cell in re.findall("<t[hd]>(.*?)</t[hd]>", row, re.DOTALL)]
        for row in re.findall("<tr>(.*?)</tr>", page, re.DOTALL)
    ]


def test_every_cell_keeps_its_type(world, exp):
    cases = [
        (0, 0),
        (-(2**63), -(2**63)),
        (2**53 + 1, 2**53 + 1),
        (numpy.uint8(3), 3),
        (numpy.array(4), 4),
        (1.0, 1.0),
        (-0.0, -0.0),
        (numpy.float32(0.5), 0.5),
        (numpy.nan, numpy.nan),
        (-numpy.inf, -numpy.inf),
        (False, False),
        (numpy.True_, True),
        ("", ""),
        ("é\0\n", "é\0\n"),
        (numpy.str_("a"), "a"),
        (None, None),
        (pandas.NA, None),
    ]
    exp.log_table("t", columns=["x", "n"], rows=[[given, 1] for given, _ in cases], step=10)
    table = last(exp, "t")
    assert [repr(cell) for cell in table["x"]] == [repr(expected) for _, expected in cases]
    assert table["n"].dtype == "int64"
    assert [(one.kind, one.last_step) for one in exp.stored().list_values()] == [("table", 10)]
    assert re.search(r"t +0 +table", world.track("show", "a").stdout)


def test_cells_can_be_images(exp):
    pixels = numpy.random.default_rng(0).integers(0, 256, (5, 6, 3), "uint8")
    exp.log_image("i", pixels)
    images = [pixels, PIL.Image.fromarray(pixels), last(exp, "i")]
    exp.log_table("t", [[image] for image in images], columns=["image"])
    exp.log_table("again", last(exp, "t"))
    read = list(last(exp, "again")["image"])
    assert [type(image) for image in read] == [trackd.Image] * 3
    assert_array_equal([image.to_numpy() for image in read], [pixels] * 3)


def test_a_dataframe_comes_back_equal(exp):
    frame = pandas.DataFrame(
        {"n": [1, 2], "x": [0.5, numpy.nan], "ok": [True, False], "text": ["a", "b"]}
    )
    exp.log_table("t", frame, 1)
    exp.log_table("t", rows=frame.set_index("n"), step=2)
    exp.log_table("t", frame, 3, columns=["x", "n"])
    exp.log_table("t", frame, 4)
    exp.log_table("t", frame[:0], 4)
    plain, indexed, chosen, empty = exp.stored().values("t").values
    assert_frame_equal(plain, frame)
    assert_frame_equal(indexed, frame)
    assert_frame_equal(chosen, frame[["x", "n"]])
    assert (list(empty.columns), len(empty)) == (list(frame.columns), 0)


def test_text_stays_text_in_tensorboard(exp, boards):
    texts = [
        "a | b \\| c",
        "one\n\n# two\n```\nthree\n```\n    four",
        "**bold** _it_ `code` [link](x) ![image](y)",
        "<b>x</b></td></table><script>alert(1)</script> <!-- &amp; &#42; &",
    ]
    rows = [[text, number] for number, text in enumerate(texts)]
    exp.log_table("t", rows, 1, columns=["<i>*a*|", "n"])
    exp.log_table("t", [[None, True, numpy.nan, numpy.eye(2)]], 2, columns=list("abcd"))
    expected = {
        1: [["<i>*a*|", "n"], *([text, str(number)] for text, number in rows)],
        2: [list("abcd"), ["", "true", "nan", "?image?"]],
    }
    for board in boards:
        for markdown in ("true", "false"):

            def shown(board=board, markdown=markdown):
                return {s: cells_in(p) for s, p in pages(board, "t", markdown=markdown).items()}

            eventually(shown, expected)


def test_a_large_table_is_stored_whole_and_shown_in_part(exp, server, boards):
    random = numpy.random.default_rng(0)
    rows = [[number, random.bytes(200).hex()] for number in range(20_000)]
    rows[0][1] = "é" * 5000
    exp.log_table("t", rows, 1, columns=["n", "text"])
    assert last(exp, "t").to_numpy().tolist() == rows
    for board in boards:
        wait_until(lambda board=board: pages(board, "t"))
        page = pages(board, "t")[1]
        assert "100 of 20000 rows" in page
        assert cells_in(page)[1:3] == [["0", "é" * 1000 + "…"], ["1", rows[1][1]]]
    assert size_of(server.export) < 200_000


def test_a_wrong_table_warns_and_costs_nothing_else(exp, capsys):
    twice = pandas.DataFrame([[1, 2]], columns=["a", "a"])
    for number, (cause, rows, columns) in enumerate(
        [
            ("row 1 has 1 cell(s), but the table has 2", [[1, 2], [3]], ["a", "b"]),
            ("row 0 has 2 cell(s), but the table has 1", [[1, 2]], ["a"]),
            ('name "a" is a duplicate', [[1, 2]], ["a", "a"]),
            ('name "a" is a duplicate', twice, None),
            ("column names are missing", [[1]], None),
            ("no column names", [], []),
            ("column 1 has no name", [[1, 2]], ["a", None]),
            ("list of rows or a DataFrame", None, ["a"]),
            ("row 0 must be a list of cells", ["ab"], ["a", "b"]),
            ("row 0 must be a list of cells", [{"a": 1}], ["a"]),
            ("row 1 of the column 'a', this dict is not supported", [[1], [{}]], ["a"]),
            ("this date is not supported", [[datetime.date(2020, 1, 1)]], ["a"]),
            ("this datetime64 is not supported", [[numpy.datetime64(1, "ns")]], ["a"]),
            ("this ndarray is not supported", [[numpy.ones(3)]], ["a"]),
            ("64 bits", [[2**63]], ["a"]),
            ("not a PNG", [[b"text"]], ["a"]),
            ("layout", [[numpy.ones((2,) * 5)]], ["a"]),
        ]
    ):
        exp.log_table(f"wrong {number}", rows, columns=columns)
        assert cause in capsys.readouterr().err
    exp.log_table("kept", [[1]], columns=["a"])
    assert [series.tag for series in exp.stored().list_values()] == ["kept"]


def test_secrets_are_blanked_as_in_text(exp):
    text = "see https://me:hunter2hunter2@example.com/data"
    exp.log_text("text", text)
    exp.log_table("table", [[text]], columns=[text])
    exp.log_image("image", numpy.eye(2), caption=text)
    exp.log_video("video", b"GIF89a", caption=text)
    blanked = last(exp, "text")
    assert "hunter2" not in blanked
    assert last(exp, "table").to_dict("list") == {blanked: [blanked]}
    assert last(exp, "image").caption == last(exp, "video").caption == blanked
