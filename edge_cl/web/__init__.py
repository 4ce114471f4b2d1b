"""The page and its JSON API, over a running controller. Needs the `web` extra. See docs/web.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
