"""``python -m lensfind_app`` is the ``lensfind`` command."""

from lensfind_app.cli import main

if __name__ == "__main__":
    main()
