"""Moving what a model has learned to a running device and back. See docs/push.md."""

from edge_cl.sync.listener import Listener
from edge_cl.sync.remote import Pushed, Remote, Status, connect

__all__ = ["Listener", "Pushed", "Remote", "Status", "connect"]
