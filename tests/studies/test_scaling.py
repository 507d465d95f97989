import csv
import json
import mmap
import time
from importlib.metadata import version

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from sparsechain import InputError, solve, sweep
from sparsechain.cli import main
from sparsechain.studies.costs import peak_bytes
from sparsechain.studies.scaling import scale
from sparsechain.studies.scaling_results import Point, Scaling

DEFINITION = """
from sparsechain import option

word = option("word", "w")
parameters = [f"p{number}" for number in range(option("width", 2))]
forms = parameters

def sentences(p, form):
    return [f"{word} {form} {getattr(p, form)}"]
"""


def test_a_census_gives_the_figures_of_plain_solves():
    (point,) = scale("xbar", [3], jobs=1).points
    plain = [solve("gw3", target) for target in range(8)]
    assert point.learnable == np.mean([each.learnable for each in plain])
    assert point.learnable_low == point.learnable == point.learnable_high
    assert point.problem_states_mean == np.mean([each.problem_states for each in plain])
    assert point.learning_median == pytest.approx(np.median([e.learning_mean for e in plain]))
    assert point.learning_median_low == point.learning_median_high
    assert point.learning_median_low == pytest.approx(point.learning_median)
    assert point.gap_median == pytest.approx(np.median([each.gap for each in plain]))


def test_a_definition_with_a_size_option_scales_as_coupon_collecting(tmp_path):
    (path := tmp_path / "mine.py").write_text(DEFINITION)
    found = scale(f"{path}:word=x", "2-8:3", size_option="width", sample=5, timed=1, jobs=1)
    # Each wrong parameter is put right with chance 1 / n^2 a sentence.
    assert found.series("tla", "gap_median") == pytest.approx([1 / 4, 1 / 25, 1 / 64])
    assert found.series("tla", "learnable_low") == pytest.approx([1, *[0.025 ** (1 / 5)] * 2])
    (gap,) = (fit for fit in found.growth if fit.figure == "gap_median")
    assert (gap.power, gap.power_misfit) == pytest.approx((-2, 0), abs=1e-6)
    # At the least, an analysis holds two moments for each grammar.
    assert found.points[-1].peak_bytes > 16 * 2**8


def test_a_size_that_is_not_the_number_of_parameters_is_shown():
    text = str(Scaling("any", [Point("tla", size, 2, 4, 4, 4, 0) for size in (2, 3)]))
    assert "2 (size 3)" in text and "size 2" not in text


def test_exponential_growth_is_fitted():
    points = [Point("tla", n, n, 2**n, 1, 1, 0, seconds=0.1 * 3**n) for n in (4, 5, 9)]
    (fit,) = Scaling("any", points).growth
    assert (fit.factor, fit.factor_misfit) == pytest.approx((3, 0), abs=1e-9)


def test_the_intervals_of_a_fit_are_students():
    counts, seconds = np.array([4, 5, 7, 9]), np.array([1.0, 2.9, 7.5, 41])
    points = [
        Point("tla", n, n, 1, 1, 1, 0, seconds=s) for n, s in zip(counts, seconds, strict=True)
    ]
    (fit,) = Scaling("any", points).growth
    for across, ends in (
        (counts, np.log([fit.factor_low, fit.factor_high])),
        (np.log(counts), [fit.power_low, fit.power_high]),
    ):
        line = stats.linregress(across, np.log(seconds))
        assert ends == pytest.approx(stats.t.interval(0.95, 2, line.slope, line.stderr))


def test_the_interval_of_a_sampled_median_is_between_order_statistics():
    (point,) = scale("rugged", [6], sample=20, seed=4, timed=2, jobs=1).points
    times = sweep("rugged:6", sample=20, seed=4, jobs=1).table.learning_mean
    expected = stats.quantile_test(times).confidence_interval(0.95)
    assert (point.learning_median_low, point.learning_median_high) == pytest.approx(tuple(expected))
    assert point.seconds_low < point.seconds < point.seconds_high


def test_several_families_are_each_as_alone_and_the_setting_is_recorded(tmp_path):
    options = {"sample": 3, "seed": 7, "timed": 0, "jobs": 1}
    both = scale(["coupon", "xbar"], "3-5", **options)
    alone = [scale(family, "3-5", **options) for family in ("coupon", "xbar")]
    assert both.points == alone[0].points + alone[1].points
    assert both.growth == alone[0].growth + alone[1].growth
    assert both.learners == ["coupon tla", "xbar tla"]
    both.write_csv(tmp_path / "a.csv")
    last = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))[-1]
    assert (last["family"], last["seed"], last["numpy"]) == ("xbar", "7", version("numpy"))
    assert last["processor"] in str(both)


def test_mapped_memory_is_counted():
    def work():
        with mmap.mmap(-1, 2**26) as pages:
            pages[:: mmap.PAGESIZE] = b"x" * (2**26 // mmap.PAGESIZE)
            time.sleep(0.2)

    assert peak_bytes(work) == pytest.approx(2**26, rel=0.1)


@pytest.mark.parametrize(
    ("family", "sizes", "message"),
    [
        ("xbar", "8-4", "cannot read"),
        ("xbar", "4-40", "3 to 24"),
        ("xbar:6", "4", "has a size already"),
        ("gw3", "4", "no options"),
        (__file__.replace("test_scaling.py", "../cases/gw3.tsv"), "4", "is a table"),
    ],
)
def test_bad_input_is_refused(family, sizes, message):
    with pytest.raises(InputError, match=message):
        scale(family, sizes)


def test_the_command_prints_writes_and_draws(tmp_path):
    table, picture = tmp_path / "a.csv", tmp_path / "a.svg"
    arguments = ["scale", "stress", "--sizes", "3-5", "--learner", "tla,greedy", "--sample", "4"]
    arguments += ["--timed", "1", "--jobs", "1"]
    found = json.loads(CliRunner().invoke(main, [*arguments, "--json", "--csv", str(table)]).stdout)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["learner"], int(row["parameters"]), float(row["gap_median"])) for row in rows] == [
        (point["learner"], point["parameters"], point["gap_median"]) for point in found["points"]
    ]
    assert len(rows) == 6
    assert "Fitted growth" in CliRunner().invoke(main, [*arguments, "--plot", str(picture)]).stdout
    assert "Gap (median)" in picture.read_text()
