"""What the parsers of both languages share: tokens, their mistakes, and programs held in R."""
