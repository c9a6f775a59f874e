import pytest

from nac_control.bench.enlargement import CASES, CONFIGS, compare
from nac_control.training.train import Training


def test_speedup_is_the_ratio_of_medians_with_failed_seeds_counted():
    figures = compare([400, None, None], [100, 200, None], budget=1000)
    assert figures["speedup"] == 5
    assert (figures["direct"]["failed"], figures["staged"]["failed"]) == (2, 1)
    assert figures["interval"] == [0.4, 10]


@pytest.mark.parametrize("case", CASES)
def test_a_shipped_config_starts_small_and_ends_on_the_whole_task(case):
    pytest.importorskip("gymnasium")
    agent = Training({"config": CONFIGS / f"stages_{case}.yaml"}).trainer.agent
    assert agent.spaces.missing_from(agent.views[0].spaces)
    assert not agent.spaces.missing_from(agent.views[-1].spaces)
