# The stand-alone bundle: pyinstaller packaging/lensfind.spec writes dist/lensfind.
import sys
from fnmatch import fnmatch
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

# A cluster's workers need lensfind installed anyway, and PyTorch would double the size.
UNUSED_MODULES = """
torch dask distributed tkinter pandas sympy networkx IPython pytest hypothesis mypy mypyc
pyarrow.flight pyarrow._flight pyarrow._s3fs pyarrow._gcsfs pyarrow._azurefs pyarrow._hdfs pyarrow.tests
onnx.backend onnxruntime.transformers onnxruntime.tools onnxruntime.quantization
skimage.data skimage.io imageio tifffile
""".split()
# PyInstaller's hooks add these whatever is imported. Each pattern is matched with a path in the bundle.
UNUSED_FILES = (
    # Arrow's network services and C++ sources
    "*arrow_flight*", "*arrow_python_flight*", "*arrow_s3*", "*arrow_gcs*", "*arrow_azure*",
    "pyarrow/include/*", "pyarrow/includes/*", "pyarrow/src/*", "pyarrow/tests/*",
    # ONNX Runtime's library for C, which its Python module does not load
    "*libonnxruntime.so*", "*libonnxruntime.*dylib",
    # Qt's translations, and its plug-ins for PDF pictures and for devices with no desktop
    "PyQt6/Qt6/translations/*", "*Qt6Pdf*", "*qpdf.*", "*EglFS*", "*/egldeviceintegrations/*",
    "*qeglfs.*", "*qlinuxfb.*", "*qvnc.*", "*qvkkhrdisplay.*", "PyQt6/Qt6/plugins/generic/*",
    # Numba's thread pools, which only parallel loops use
    "numba/np/ufunc/omppool*", "numba/np/ufunc/tbbpool*",
    # Of scikit-image, only measure.block_reduce is used
    *(f"skimage/{part}/*" for part in ("feature", "filters", "morphology", "restoration", "transform")),
    "*/tests/*", "matplotlib/mpl-data/sample_data/*", "*.pyx", "*.pxd", "*.pxi", "*.h", "*.c", "*.a",
)


def used(entries):
    """Yield those of PyInstaller's entries that match none of `UNUSED_FILES`."""
    for name, source, kind in entries:
        if not any(fnmatch(name, pattern) for pattern in UNUSED_FILES):
            # strip damages the libraries that a wheel has brought along; data is copied as it is.
            yield name, source, "DATA" if kind == "BINARY" and ".libs/" in name else kind


found = Analysis(
    [str(ROOT / "app/lensfind_app/__main__.py")],
    pathex=FOLDERS,
    datas=[
        *collect_data_files("lensfind_resources"),
        *collect_data_files("pyvo", excludes=["**/tests"]),
    ],
    hiddenimports=[
        *collect_submodules("lensfind_core"),
        *collect_submodules("fastavro"),
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
        "h5py",
        "zarr",
    ],
    excludes=UNUSED_MODULES,
    module_collection_mode={"lensfind_core": "pyz+py"},  # Numba's cache goes by the source
)
program = EXE(
    PYZ(found.pure),
    found.scripts,
    exclude_binaries=True,
    name="lensfind",
    icon=None if sys.platform == "linux" else icon,
)
pages = [ROOT / "README.md", ROOT / "CITATION.cff", ROOT / "LICENSE", *(ROOT / "docs").rglob("*.*")]
manual = [(str(path.relative_to(ROOT)), str(path), "DATA") for path in pages]
# Many wheels for Linux come with their debugging symbols.
COLLECT(program, [*used(found.binaries + found.datas), *manual], strip=sys.platform == "linux", name="lensfind")
