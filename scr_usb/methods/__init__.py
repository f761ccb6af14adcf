"""One file a method, with its loss, keys, defaults, views and cost."""
