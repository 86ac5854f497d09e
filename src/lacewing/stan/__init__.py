"""The Stan front end: from a program's text and its data to a graph."""
