"""The plugin interfaces, their registry, and the adapters through which the engine calls them."""
