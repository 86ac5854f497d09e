"""The web app: forms derived from the analyses, for people who do not program."""
