"""A network that estimates the Einstein radius, and maps the arcs. `estimates` is the way in."""
