"""Every command and the window, on small data in the present folder. `test_offline` traces this."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

USERS_ENVIRONMENT = dict(os.environ)  # before lensfind changes it
COMMANDS = """
simulate --count 60 --seed 1 --lens-fraction 0.5 --out mocks
simulate --count 60 --artifact-fraction 0.4 --out dirty
simulate --count 40 --passes 2 --out passes
list mocks --out list.ecsv
info mocks --fwhm 0.8 --zero-point 30
score mocks --out scores.parquet
score mocks --scheduler {scheduler} --out scores.vot
train mocks --labels mocks/truth.csv --fine-tune --finder hybrid --out tuned.lfmodel
lab mocks --labels mocks/truth.csv --finder paper --only pca --out lab
measure mocks --out measured.fits
artifacts train dirty --labels dirty/truth.csv --out filter.lfmodel
artifacts score dirty --out real.csv
stars train passes --table passes/truth.csv --design single --out stars.lfmodel
stars score passes --table passes/truth.csv --out stars.csv
evaluate --truth mocks/truth.csv --scores scores.vot scores.parquet --report report.html
detect field --out found.fits
select found.fits --cut "mag_r < 30" --out chosen.vot
cut chosen.vot field/tile_g.fits field/tile_r.fits --size 21 --out cut
fetch places.csv --survey ls-dr10 --url {service} --size-arcsec 6 --out legacy
fetch places.csv --survey sia --url {service} --size-arcsec 6 --out sia
open mocks --table places.csv --review me.lensfind
show me.lensfind
demo
fit me.lensfind --top 1 --out fits.csv
handover mocks mock000000 --out handed
export me.lensfind --where "grade >= 3" --out table.mrt
sheet me.lensfind --top 2 --out sheet.pdf
deal me.lensfind --top 4 --graders ada,bo --with-pixels --out team
send-back team/ada.lensfind --out ada-graded.lensfind
merge me.lensfind team/ada.lensfind --out team.lensfind
subjects mocks --top 2 --out subjects
recovered me.lensfind --known places.csv --out recovered.csv
funnel me.lensfind --known places.csv --out funnel.html
methods me.lensfind --out methods.tex --bibtex methods.bib
completeness mocks --count 20 --min-score 0.5 --out missed
clear
"""


def write_inputs():
    from astropy.io import fits

    from tests.fields import starry, write_field

    for path in write_field(Path("field"), starry()[0]).iterdir():
        fits.setval(path, "RADESYS", value="FK4")  # so that astropy converts times and frames
        fits.setval(path, "DATE-OBS", value="2020-01-01")
    Path("places.csv").write_text("id,ra,dec\nmock000000,10,2\nmock000001,11,2\n")


def start_cluster(stack):
    """Start Dask as another machine would, where lensfind comes only with a task."""
    common = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json", "--no-dashboard"]
    for kind, *options in (("scheduler",), ("worker", "--nthreads", "1", "--no-nanny")):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common, *options]
        command += ["--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(command, env=USERS_ENVIRONMENT, stderr=subprocess.DEVNULL)
        stack.callback(stack.enter_context(process).kill)


@contextmanager
def samp_tool():
    """Run a hub, with a tool that takes images and tables."""
    from pyvo import samp

    with samp.conf.set_temp("use_internet", False):  # for the hub and the tool, not for lensfind
        hub = samp.SAMPHubServer(addr="127.0.0.1", web_profile=False)
        hub.start()
        tool = samp.SAMPIntegratedClient(addr="127.0.0.1")
        tool.connect()
    for kind in ("image.load.fits", "table.load.votable"):
        tool.bind_receive_notification(kind, lambda _key, _sender, _kind, _params, _extra: None)
    try:
        yield
    finally:
        tool.disconnect()
        hub.stop()


def take_over_window():
    """Have the commands share one window, and press keys in it in place of waiting for a user."""
    from PyQt6.QtGui import QKeySequence
    from PyQt6.QtTest import QTest
    from PyQt6.QtWidgets import QApplication

    from lensfind_app.cli import window as commands
    from lensfind_app.session import page_images

    window, page_images.PATIENCE_S = commands._window(), 30
    sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(1))

    def press(keys):
        for name in keys.split():
            key = QKeySequence(name)[0]
            QTest.keyClick(window.windowHandle(), key.key(), key.keyboardModifiers())
            QTest.qWait(1)

    def work():
        window.show()
        window.activateWindow()
        assert QTest.qWaitForWindowActive(window)
        if sys.argv[1] == "open":
            window.session.pager.start_over(by="name")
            said = []
            window.session.said.connect(said.append)
            with samp_tool():
                press("Ctrl+D 4 3 Return F")
                send = next(a for a in window.menus.actions if "TOPCAT" in a.text())
                send.trigger()
                while window.session.jobs.running:
                    QApplication.processEvents()
                    time.sleep(0.01)
            assert said.count("Sent to 1 SAMP tool(s).") == 2, said
            press("Esc Space F2 F3 F1")
        assert not window.banner.isVisible(), window.banner.text.text()
        window.close_review()

    commands._window, window.run = lambda: window, work


def shorten_training():
    """Take few steps, in this process. The window and Dask start processes of their own."""
    from lensfind_app.cli import finder as commands
    from lensfind_core.finder import fine_tuning, training
    from lensfind_core.screening import training as screening

    fine_tuning.EPOCHS, training.MIN_TO_FINE_TUNE = 1, 10
    screening.STEPS, screening.TREES = 2, 5
    commands.in_child_process = lambda task, **_: task()


def run(line):
    from lensfind_app.cli import main

    sys.argv = ["lensfind", *shlex.split(line)]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, line


def tour():
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "this needs `run_isolated`"
    with ExitStack() as stack:
        start_cluster(stack)
        from tests.stand_in import serving

        shorten_training()
        write_inputs()
        take_over_window()
        service, contact = stack.enter_context(serving()).url, Path("scheduler.json")
        while not (contact.exists() and contact.read_text().endswith("}")):
            time.sleep(0.05)
        scheduler = json.loads(contact.read_text())["address"]
        for line in COMMANDS.format(scheduler=scheduler, service=service).strip().splitlines():
            run(line)


if __name__ == "__main__":
    tour()
