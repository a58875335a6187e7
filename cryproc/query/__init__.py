"""Reading a finished store: queries, exports and the review loop."""
