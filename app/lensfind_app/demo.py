"""The demo: a mock survey that is ready to grade at once."""

from lensfind_core.files import data_folder
from lensfind_core.sources import MOCK_SUFFIX, Source


def demo_source() -> Source:
    """Return the demo's survey."""
    from lensfind_core.mocks.collection import VERSION, save_recipe

    path = data_folder() / f"demo-{VERSION}" / f"Demo survey{MOCK_SUFFIX}"
    save_recipe(path, survey="kids", count=1600, seed=2017, lens_fraction=0.2, artifact_share=0.03)
    return Source.of(path)
