"""All that knows an older stored format. It runs when a file is opened.

Each step writes the next format out for itself, so that no later change to lensfind alters it.
"""
