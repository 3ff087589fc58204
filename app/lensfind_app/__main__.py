"""``python -m lensfind_app`` is the ``lensfind`` command."""

from multiprocessing import freeze_support

from lensfind_app.cli import main

if __name__ == "__main__":
    freeze_support()  # in the bundle, worker processes start here too
    main()
