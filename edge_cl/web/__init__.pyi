from .server import Page as Page
