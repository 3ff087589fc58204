"""The Search workspace: the map of a whole search."""
