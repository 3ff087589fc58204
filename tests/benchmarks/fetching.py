"""`fetch` beside a plain loop, against a stand-in on loopback that takes a while over each cutout."""

import os
import time

import numpy as np
import requests
from astropy.table import Table

import lensfind_core as lf
from tests.benchmarks.timing import report, seconds
from tests.stand_in import serving

COUNT, LATENCY_S = 100, 0.2


def run(folder):
    os.environ["no_proxy"] = "127.0.0.1"
    table = Table({"ra": np.linspace(1, 50, COUNT), "dec": np.zeros(COUNT)})
    query = {"layer": "ls-dr9", "pixscale": 0.262, "size": 101, "bands": "grz"}
    with serving() as server, requests.Session() as session:
        server.before_image = lambda _: time.sleep(LATENCY_S)

        def loop():
            for at, (ra, dec) in enumerate(table):
                place = {"ra": ra, "dec": dec}
                reply = session.get(f"{server.url}/viewer/cutout.fits", params=query | place)
                (folder / f"{at}.fits").write_bytes(reply.content)

        def fetch():
            assert not any(lf.fetch(table, "ls-dr9", url=server.url, out=folder / "out")["problem"])

        report(f"{COUNT} cutouts, and a loop of requests", seconds(fetch, 1), seconds(loop, 1))
        report("the same again, with nothing to ask for", seconds(fetch))
