"""A name means what the user meant by it, above all in a command that changes something."""

import pytest

pytestmark = pytest.mark.conformance

UNSET = {"TRACKD_PROJECT": None}


def train(world, project, name="base"):
    (world.work / "m").write_text("weights")
    script = f'trackd.init("{name}").checkpoint("m", 1, aliases="prod")'
    world.python(script, TRACKD_PROJECT=project)


def projects(world):
    return sorted(listed["project"] for listed in world.json("ls", **UNSET))


CHANGES = [
    ("rm", "base"),
    ("edit", "base", "--notes", "n"),
    ("alias", "base@1", "x"),
    ("retention", "base", "--keep-last", 1),
    ("checkout", "@prod", "-o", "out"),
]


def test_a_name_that_several_projects_have_is_refused(world, server):
    train(world, "one"), train(world, "two")
    for command in CHANGES:
        refusal = world.track(*command, code=2, **UNSET).stderr
        assert '"one"' in refusal and '"two"' in refusal
    world.track("rm", "base", "-p", "two", "--force", **UNSET)
    assert projects(world) == ["one"]


def test_the_project_of_the_working_folder_comes_first(world, server):
    train(world, "work"), train(world, "other"), train(world, "other", "only-there")
    assert world.json("show", "base", **UNSET)["project"] == "work"
    assert world.json("show", "only-there", **UNSET)["project"] == "other"
    world.track("rm", "only-there", code=3, **UNSET)
    world.track("rm", "--filter", "name = base", "--force", **UNSET)
    assert projects(world) == ["other", "other"]


def test_an_id_is_not_taken_for_a_name(world, server):
    world.python("""
        open("m", "w").close()
        with trackd.init(key="training") as training:
            training.checkpoint("m", 7)
        trackd.init(name=training.id).finish()
        resumed = trackd.init(key="training")
        assert resumed.restore().step == 7
        assert resumed.stored().key == "training"
    """)


def test_two_log_files_of_one_name_both_survive(world, server):
    world.python("""
        exp = trackd.init("a", console=False)
        for part in ("train", "test"):
            os.mkdir(part)
            open(f"{part}/report.txt", "w").write(part)
            exp.log_file(f"{part}/report.txt")
    """)
    world.track("checkout", "a", "--logs", "-o", "back")
    stored = {path.name: path.read_text() for path in (world.work / "back").iterdir()}
    assert stored == {"report.txt": "train", "test-report.txt": "test"}
