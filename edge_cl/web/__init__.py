"""The page and its JSON API, over a running controller. Needs the `web` extra. See docs/web.md."""

from edge_cl.web.server import Page

__all__ = ["Page"]
