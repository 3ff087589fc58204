# The stand-alone bundle: pyinstaller packaging/lensfind.spec writes dist/lensfind.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules
from PyQt6.QtGui import QImage

ROOT = Path(SPECPATH).parent
FOLDERS = [str(ROOT / name) for name in (".", "app", "resources")]
sys.path[:0] = FOLDERS

from lensfind_core.runtime.offline import disable_telemetry

disable_telemetry()  # PyInstaller imports libraries to examine them

# Windows and macOS want the icon as a bitmap, which PyInstaller converts further.
icon = str(Path(workpath) / "icon.png")
QImage(str(ROOT / "resources/lensfind_resources/icon.svg")).save(icon)

found = Analysis(
    [str(ROOT / "app/lensfind_app/__main__.py")],
    pathex=FOLDERS,
    datas=[*collect_data_files("lensfind_resources"), *collect_data_files("pyvo", excludes=["**/tests"])],
    hiddenimports=[
        *collect_submodules("lensfind_core"),
        *collect_submodules("fastavro"),
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
        "h5py",
        "zarr",
    ],
    # A cluster's workers need lensfind installed anyway, and PyTorch would double the size.
    excludes=["torch", "dask", "distributed", "tkinter", "pandas", "pytest", "hypothesis", "mypy", "skimage", "IPython"],
    module_collection_mode={"lensfind_core": "pyz+py"},  # Numba's cache goes by the source
)
program = EXE(
    PYZ(found.pure),
    found.scripts,
    exclude_binaries=True,
    name="lensfind",
    icon=None if sys.platform == "linux" else icon,
)
COLLECT(program, found.binaries, found.datas, name="lensfind")
