import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.cli import main
from nac_control.data.progress import Episode
from nac_control.reports.curves import MAX_POINTS, aligned
from nac_control.reports.maps import find_coordinates, planes, visited
from nac_control.reports.runs import Run, find_runs, group_runs
from nac_control.settings import Settings
from nac_control.storage.checkpoint import read_checkpoint
from nac_control.storage.replay import MAX_STEPS, read_replays
from nac_control.storage.run_folder import RunFolder, Timing
from nac_control.training.train import Training
from nac_control.world.spaces import End

AWKWARD = "</script><img src=x onerror=alert(1)> $a_b^$ {{7*7}} 角"


class AwkwardNames(nac_control.Task):
    observation_names = (AWKWARD, "<!--<script>")

    def observe(self, state):
        return state[2:]

    def reward(self, observation, action):
        return float(np.cos(observation[0]))


def table_only(path, returns, **settings):
    """A run folder in which an episode falls unless its return is 100."""
    folder = RunFolder.create(Settings().updated({"out": path, **settings}))
    for number, total in enumerate(returns, 1):
        folder.add_episode(Episode(number, 10, total, End.TIME_LIMIT if total == 100 else End.FAILED, 1.0))
    return folder


def report(*paths):
    assert main(["report", *paths, "--out", "out/page.html"]) == 0
    return Path("out/page.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("neither chromium nor google-chrome is on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a report, which must load nothing else and raise no error or dialog."""
    page, trouble = browser.new_page(offline=True), []
    page.on("request", lambda request: request.url.endswith("/page.html") or trouble.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))

    def open_report(*paths):
        report(*paths)
        page.goto(Path("out/page.html").absolute().as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def rows(page, table):
    return [row.locator("td").all_text_contents() for row in page.locator(f"{table} tr").all()[1:]]


def test_a_run_shows_its_figures_maps_and_a_replay_that_plays(visit):
    result = nac_control.train("cartpole", episodes=4, episode_steps=100, seed=0, out="run")
    page = visit("run")
    tiles = dict(text.split("\n") for text in page.locator(".tile").all_inner_texts())
    assert (tiles["Episodes"], tiles["Steps"]) == ("4", str(result.steps))
    assert tiles["Falls"] == str(sum(episode.failed for episode in result.episodes))
    assert page.locator("#learning svg").count() == 3
    assert page.locator(".maps figcaption").all_inner_texts() == ["Policy: force", "Value"] * 2

    def pictures():
        return page.locator("canvas").evaluate_all("canvases => canvases.map(each => each.toDataURL())")

    at_start = pictures()
    page.get_by_label("Speed").select_option("16")
    page.get_by_role("button", name="Play").click()
    longest = max(result.episodes[0].steps, result.episodes[-1].steps)
    page.get_by_text(f"{longest / 25:.1f} s", exact=True).wait_for()
    assert [before != after for before, after in zip(at_start, pictures(), strict=True)] == [True, True]
    page.get_by_label("Step").fill("0")
    assert pictures() == at_start


def test_names_that_users_chose_stay_text(visit):
    name = "<b>&amp;\"run'"
    result = nac_control.train(
        AwkwardNames, episodes=2, episode_steps=20, seed=0, out=name, state_topic="<i>"
    )
    RunFolder(result.out).add_event(1, "learner", AWKWARD + ',"\n')
    page = visit(name)
    assert page.locator("summary .name").inner_text() == name
    assert page.locator("img, i").count() == 0
    assert AWKWARD in page.locator(".maps text").all_text_contents()
    assert json.loads(page.locator(".replay script").text_content())["names"][0] == AWKWARD
    assert rows(page, ".event-counts") == [["learner", AWKWARD + ',"\n', "1"]]


def test_seeds_are_grouped_by_settings_and_a_seed_that_never_balances_counts(visit):
    for seed, returns in enumerate([[1, 100, 100], [2, 3, 100], [4, 5, 6]]):
        table_only(f"runs/a{seed}", returns, seed=seed, discount=0.9)
    table_only("runs/b", [7], seed=0, discount=0.5)
    page = visit("runs", "runs/b")
    assert rows(page, "#groups") == [
        ["discount 0.9", "3", "3", "30", "2", "3", "100"],
        ["discount 0.5", "1", "1", "10", "1", "never", "7"],
    ]


def test_timing_and_guard_events_are_shown(visit):
    folder = table_only("run", [1, 2])
    for missed, worst in [(0, 0.002), (3, 0.0415)]:
        folder.add_timing(Timing(1, 25, missed, 0.001, 0.002, worst))
    for message in ("estop", "the state is stale", "estop"):
        folder.add_event(2, "guard", message)
    page = visit("run")
    assert page.locator(".run .tile dd").all_inner_texts() == ["50", "3", "41.5 ms"]
    assert rows(page, ".event-counts") == [["guard", "estop", "2"], ["guard", "the state is stale", "1"]]


@pytest.mark.parametrize("task", ["pendulum", "swingup", "acrobot", "gym:Pendulum-v1"])
def test_each_task_has_its_replay_and_maps(task, visit):
    if task.startswith("gym"):
        pytest.importorskip("gymnasium")
    nac_control.train(task, episodes=2, episode_steps=15, rehearsal=False, seed=0, out="run")
    page = visit("run")
    assert page.locator("canvas").count() == 2
    assert page.locator("output").inner_text() == ("step 0" if task.startswith("gym") else "0.0 s")
    assert page.locator(".maps image").count() >= 4


@pytest.mark.parametrize(
    ("robot", "scene", "action", "axis"),
    [
        ("stepper_cartpole", "cart-pole", "cart_acceleration (command/s)", "cart_velocity (m/s)"),
        ("servo_arm", "gauges", "elbow_acceleration (rad/s^2)", "elbow_position (rad)"),
        ("reaction_wheel", "gauges", "wheel_effort", "pole_velocity (rad/s)"),
    ],
)
def test_any_robot_is_drawn_with_its_names_and_units(robot, scene, action, axis, visit):
    nac_control.train(config=robot, episodes=2, episode_steps=15, rehearsal=False, seed=0, out="run")
    page = visit("run")
    replay = json.loads(page.locator(".replay script").text_content())
    assert (replay["scene"], replay["labels"][-1]) == (scene, action)
    assert f"Policy: {action.split()[0]}" in page.locator(".maps figcaption").all_inner_texts()
    assert axis in page.locator(".maps text").all_text_contents()
    top = """canvas => {
        const scene = Object.assign(document.createElement("canvas"), { width: canvas.width, height: 280 });
        scene.getContext("2d").drawImage(canvas, 0, 0);
        return scene.toDataURL();
    }"""
    at_start = page.locator("canvas").first.evaluate(top)
    page.get_by_label("Step").fill("5")
    assert page.locator("canvas").first.evaluate(top) != at_start


def test_the_replays_are_the_first_episode_and_the_end_of_the_last():
    training = Training({"seed": 0, "episodes": 8, "episode_steps": MAX_STEPS + 50, "out": "run"})
    steps = []
    training.trainer.on_transition.append(steps.append)
    episodes = training.run().episodes
    first, last = read_replays(Path("run/replay.npz"))
    assert (first[:2], last[:2]) == ((1, 0), (8, 50))
    for replay, played in [(first, steps[: episodes[0].steps]), (last, steps[-MAX_STEPS:])]:
        np.testing.assert_array_equal(replay.observations[:-1], [step.observation for step in played])
        np.testing.assert_array_equal(replay.observations[-1], played[-1].next_observation)
        np.testing.assert_array_equal(replay.actions, [step.action for step in played])


def test_the_maps_hold_what_the_policy_and_the_critic_say_there():
    training = Training({"task": "cartpole", "seed": 0, "episodes": 4, "episode_steps": 100, "out": "run"})
    policy = training.run().policy
    checkpoint = read_checkpoint("run")
    plane = planes(checkpoint, visited(checkpoint, []))[0]
    assert (plane.x.name, plane.y.name) == ("angle", "rate")
    for row, column in [(38, 45), (44, 33), (2, 70)]:
        state = np.array([plane.held["position"], plane.held["velocity"], plane.xs[column], plane.ys[row]])
        assert plane.actions[row, column, 0] == pytest.approx(policy.act(state))
        assert plane.values[row, column] == pytest.approx(training.trainer.agent.values(state[None])[0])


def test_a_cosine_and_a_sine_are_mapped_as_one_angle():
    angles = np.linspace(-3, 3, 50)
    seen = np.column_stack([angles / 4, np.cos(angles), np.sin(angles)]).astype(np.float32)
    other, angle = find_coordinates(["o0", "o1", "o2"], seen)
    assert (other.name, angle.name) == ("o0", "atan2(o2, o1)")
    np.testing.assert_allclose(angle.read(angle.write(seen, -angles)), -angles, atol=1e-6)


def test_a_seed_that_stopped_early_keeps_its_last_value():
    points, values = aligned([np.arange(1, 3), np.arange(1, 5)], [np.array([1, 9]), np.array([2, 3, 4, 5])])
    assert (points.tolist(), values.tolist()) == ([1, 2, 3, 4], [[1, 9, 9, 9], [2, 3, 4, 5]])


def test_a_huge_run_is_averaged_into_a_small_page():
    folder = table_only("run", [])
    with folder.episodes.open("a") as file:
        file.writelines(f"{number},10,{number % 2},1,1.0,0,1\n" for number in range(1, 100_001))
    page = report("run")
    assert "100,000" in page
    assert len(page) < 200_000
    run = Run(folder.path, "run")
    points, values = aligned([run.numbers], [run.returns])
    assert len(points) == MAX_POINTS
    np.testing.assert_allclose(values[0, 1:], 0.5, atol=0.002)


def test_another_task_is_labelled_by_its_name_and_not_by_all_that_it_changes():
    table_only("a", [1], task="cartpole", max_force=10, control_rate=25)
    table_only("b", [1], task="pendulum", max_force=50, control_rate=10)
    groups = group_runs([Run(path, name) for path, name in find_runs(["a", "b"]).items()])
    assert [group.label for group in groups] == ["cartpole", "pendulum"]


def test_stages_are_marked_on_the_curves():
    stages = [{"observations": ["angle", "rate"], "until_episodes": 2}, {}]
    nac_control.train("cartpole", stages=stages, episodes=4, episode_steps=20, seed=0, out="run")
    page = report("run")
    assert re.findall(r">(stage \d)<", page) == ["stage 2"] * 3
    assert "<b>Value</b>" in page


def test_a_run_with_no_finished_episode_says_so():
    nac_control.train(steps=2, seed=0, out="run")
    assert "No episode has finished" in report("run/policy.npz")


def test_a_fit_shows_what_it_used():
    nac_control.train("cartpole", episodes=6, episode_steps=100, seed=0, record=True, out="run")
    fit = nac_control.fit(["run/bag"], seed=0, out="fit")
    page = report("fit")
    assert f"<dt>Transitions fitted</dt><dd>{fit.fitted}</dd>" in page
    assert "<b>Policy: force</b>" in page


def test_a_table_saved_by_a_spreadsheet_reads_the_same():
    folder = table_only("run", [1.5, 100])
    clean = folder.read_episodes()
    lines = folder.episodes.read_text().splitlines()
    folder.episodes.write_bytes("\r\n".join([*lines, ",,,,,,", ""]).encode("utf-8-sig"))
    assert folder.read_episodes() == clean


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("episodes.csv", "episode;steps\n1;2\n", "line 2: expected the columns"),
        ("episodes.csv", "episode,steps,return,failed,seconds,succeeded,stage\n1,2,3,0,1,0,1\n2,5", "line 3"),
        ("policy.npz", "text", "not a checkpoint"),
        ("config.yaml", "task: [", "broken YAML"),
        ("fit.json", "{", "fit.json is damaged"),
    ],
)
def test_a_damaged_file_is_named(name, content, cause, capsys):
    (table_only("run", [1]).path / name).write_text(content)
    assert main(["report", "run"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("report.html").exists()


def test_a_folder_without_runs_is_refused(capsys):
    Path("empty").mkdir()
    assert main(["report", "empty"]) == 2
    assert "no episodes.csv" in capsys.readouterr().err
