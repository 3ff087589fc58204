import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.figures import auc_plot
from lensfind_core.evaluation.rankings import RADIUS, Truth, rankings_in
from lensfind_core.publish import drawing
from lensfind_core.tables.table import Table, text_column


def binned(seed):
    rng, ids, labels = np.random.default_rng(seed), list(map(str, range(600))), np.arange(600) % 2
    columns = {"is_lens": labels, "einstein_radius_arcsec": rng.uniform(1, 3, 600)}
    table = Table({"id": text_column(ids), "score": rng.normal(labels), **columns})
    comparison = Comparison(Truth.of(table, ids), rankings_in(table, ids, "svm"))
    return auc_plot(comparison, RADIUS, binned=True)


def test_the_bars_by_radius_are_the_scatter_between_surveys():
    curves = [binned(seed).series[0] for seed in range(40)]
    bars = np.mean([(one.interval[1] - one.interval[0]) / 2 for one in curves])
    assert bars == pytest.approx(np.std([one.y for one in curves]), rel=0.15)


def test_the_legend_is_clear_of_the_data():
    axes = Figure(layout="constrained").add_subplot()
    drawing._draw_plot(axes, binned(0))
    FigureCanvasAgg(axes.figure).draw()
    assert axes.get_legend().get_window_extent().y0 >= 0
    assert axes.get_legend().get_window_extent().y1 < axes.get_window_extent().y0
