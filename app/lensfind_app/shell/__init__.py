"""The main window: its menus, pages, status line and errors."""
