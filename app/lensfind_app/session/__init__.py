"""An open review as the widgets see it, and the work that runs behind it."""
