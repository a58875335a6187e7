"""Our own formats: the layout of a store, and how each part is committed."""
