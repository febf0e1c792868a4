"""A restarted job gets the right weights on every rank, and hides only what it has abandoned."""

import pytest

from harness import eventually, files_in
from harness.events import flat, write

pytestmark = pytest.mark.conformance

SAVE = """
def save(name, step, **options):
    open(name, "w").write(str(step))
    assert exp.checkpoint(name, step, **options)
"""


def job(world, init='key="a"', **settings):
    trainer = world.trainer(init, **settings)
    trainer.do(SAVE)
    return trainer


def ranks(world, size):
    return [job(world, f'key="a", rank={rank}, world_size={size}') for rank in range(size)]


def end(trainers):
    assert [trainer.exit() for trainer in trainers] == [0] * len(trainers)


def test_the_calls_at_one_step_are_kept_and_restored_together(world, server):
    first = job(world, 'key="a", keep_last=1')
    first.do("""
        for step, acc in ((1, 0.9), (2, 0.1), (3, 0.2)):
            save("model", step, metrics={"acc": acc}, primary_metric=("acc", "maximize"))
            save("optimizer", step)
        os.remove("model"), os.remove("optimizer")
    """)
    end([first])
    assert world.steps("a") == [1, 1, 3, 3]
    assert job(world).ask("exp.restore().metrics") == {"acc": 0.2}
    assert files_in(world.work) == {"model": b"3", "optimizer": b"3"}
    world.track("checkout", "a@best", "-o", "best")
    assert files_in(world.work / "best") == {"model": b"1", "optimizer": b"1"}
    world.track("retention", "a", "--keep-best", 0, "--keep-last", 1)
    assert world.steps("a") == [3, 3]


def test_a_step_whose_second_file_was_never_saved_is_passed_over(world, server):
    first = job(world)
    first.do('save("model", 1); save("optimizer", 1); save("model", 2); exp.flush()')
    first.kill()
    eventually(lambda: world.status("a"), "killed")
    assert job(world).ask("exp.restore().step") == 1
    assert (world.work / "model").read_text() == "1"


def test_ranks_resume_from_the_last_step_that_all_have(world, server):
    before = ranks(world, 2)
    before[0].do('save("r0", 1); save("r0", 2); exp.fail()')
    before[1].do('save("r1", 1); exp.fail()')
    end(before)
    assert [rank.ask("exp.restore().step") for rank in ranks(world, 2)] == [1, 1]


def test_an_upload_between_the_calls_of_two_ranks_changes_nothing(world, server):
    first = job(world, 'key="a", rank=0, world_size=2')
    first.do('save("m", 1)')
    end([first])
    far = world.new_path("spool")
    late = job(world, 'key="a", rank=0, world_size=2', TRACKD_OFFLINE=1, TRACKD_SPOOL=far)
    late.do('save("m", 2)')
    end([late])
    zero, one = ranks(world, 2)
    assert zero.ask("exp.restore().step") == 1
    world.track("sync", "--spool", far)
    assert one.ask("exp.restore().step") == 1


def test_a_rank_that_comes_back_does_not_get_its_old_checkpoint(world, server):
    for size, step in ((2, 1), (1, 2)):
        trainers = ranks(world, size)
        for trainer in trainers:
            trainer.do(f'exp.restore(); save(f"r{{exp.rank}}", {step})')
        end(trainers)
    assert [rank.ask("exp.restore().step") for rank in ranks(world, 2)] == [2, 2]


def test_restore_keeps_a_file_of_which_there_is_no_other_copy(world, server):
    first = job(world)
    first.do('save("m", 1); save("m", 2)')
    end([first])
    write(world.work / "m", b"1")
    job(world).do("exp.restore()")
    assert files_in(world.work) == {"m": b"2"}
    write(world.work / "m", b"newer")
    second = job(world)
    second.do("exp.restore()")
    assert sorted(files_in(world.work).values()) == [b"*\n", b"2", b"newer"]  # And a .gitignore.
    assert ".trackd-replaced" in second.stderr


def test_two_running_jobs_do_not_restore_different_weights_to_one_place(world, server):
    for step, name in enumerate(("small", "large")):
        parent = job(world, repr(name))
        parent.do(f'save("m", {step})')
        end([parent])
    first, second = (job(world, f'start_from="{name}"') for name in ("small", "large"))
    first.do("exp.restore()")
    refusal = second.do("try: exp.restore()\nexcept trackd.Error as e: result = str(e)")
    assert "give restore() a folder" in refusal
    second.do("exp.restore('own')")
    assert files_in(world.work) == {"m": b"0", "own/m": b"1"}


def test_automatic_steps_go_on_from_the_restored_checkpoint(world, server):
    first = job(world)
    first.do("""
        for step in range(15):
            exp.log({"x": 1})
            if step == 9:
                save("m", step)
    """)
    end([first])
    world.python('exp = trackd.init(key="a"); exp.restore()\nfor _ in range(3): exp.log({"x": 2})')
    assert world.curve("a", "x") == flat(range(10), 1) + flat(range(10, 13), 2)


def test_history_up_to_the_checkpoint_is_replaced_only_step_for_step(world, server, boards):
    def expect(curve):
        assert world.curve("a", "x") == curve
        for board in boards:
            eventually(lambda b=board: b.curve("p/a", "x"), curve)

    first = job(world)
    first.do('for step in range(8): exp.log({"x": 1}, step)\nsave("m", 5)')
    end([first])
    expect(flat(range(8), 1))
    world.python("""
        exp = trackd.init(key="a")
        exp.restore()
        for step in (0, 6):
            exp.log({"x": 2}, step)
    """)
    expect([(0, 2), *flat(range(1, 6), 1), (6, 2)])
    world.python('trackd.init(key="a").log({"x": 3}, 3)')
    expect([(0, 2), (1, 1), (2, 1), (3, 3), (4, 1), (5, 1), (6, 2)])


def test_an_attempt_that_hides_far_more_than_it_replaces_says_so(world, server):
    script = 'exp = trackd.init(key="a")\nfor step in range({}): exp.log({{"x": 1}}, step)'
    world.python(script.format(100))
    assert world.python(script.format(90)).stderr == ""
    assert "`track scalars --all` shows them" in world.python(script.format(2)).stderr
    assert "hides 90 earlier points" in world.show("a")["notices"][0]["text"]


def test_a_step_that_is_logged_twice_is_no_start_over(world, server):
    script = """
        exp = trackd.init(key="a")
        for step in range({0}, {0} + 20):
            exp.log(dict(x=1), step), exp.log(dict(x=2), step), exp.flush()
    """
    assert [world.python(script.format(first)).stderr for first in (0, 20)] == ["", ""]
    assert world.curve("a", "x") == flat(range(40), 2)
