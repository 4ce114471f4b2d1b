"""The model file: a short history of versions over shared chunks. See docs/model-format.md."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl import chunks, packing
from edge_cl.change import Change
from edge_cl.chunks import Chunks, Damaged, Entry, digest_of
from edge_cl.database import transaction
from edge_cl.files import new_file
from edge_cl.model import Model
from edge_cl.packing import Record
from edge_cl.pretrained import Pretrained
from edge_cl.strategies.base import State
from firmware_bridge.errors import UserError

MAX_VERSIONS = 11  # ten undos
MAX_CHANGES = 64
MAX_CHANGE_BYTES = 1_000_000
MAX_CHANGES_BYTES = 4_000_000
WRITE_BUDGET_BYTES = 3_500_000  # with SQLite's own pages, under 4 MB

_SCHEMA = (
    chunks.SCHEMA,
    "CREATE TABLE versions (number INTEGER PRIMARY KEY, id TEXT, manifest TEXT)",
    "CREATE TABLE changes (number INTEGER PRIMARY KEY, id TEXT, manifest TEXT)",
    "CREATE TABLE head (id TEXT)",
)
_RECORD = "record.json"


@dataclass(frozen=True)
class Version:
    id: str
    """The checksum of its manifest, and through that of all its content."""
    number: int
    parent: str | None
    time: float
    """Unix time, by the device's clock."""
    action: str
    description: str

    @property
    def title(self) -> str:
        return f"{self.action} {self.description}".strip()


class ModelFile:
    """Reads and writes one file. It remembers the last version, to spare work on the next."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.known: list[tuple[Entry, NDArray[Any]]] = []
        self.pretrained: tuple[dict[str, Entry], Pretrained] | None = None

    @classmethod
    def create(
        cls,
        path: str | Path,
        model: Model,
        description: str = "",
        *,
        overwrite: bool = False,
        compact: bool = False,
        changes: Sequence[Change] = (),
    ) -> "ModelFile":
        """A new file of one version. A compact one is compressed, and slower to open."""
        file = cls(path)
        with new_file(file.path, overwrite) as draft:
            try:
                with transaction(draft, write=True, create=True) as db:
                    for statement in _SCHEMA:
                        db.execute(statement)
                    Contents(file, db).append(model, "create", description, changes, compact)
            except UserError as error:
                raise UserError(str(error).replace(str(draft), str(file.path))) from None
            # SQLite would roll what a crash left of the old file back into the new one.
            Path(f"{file.path}-journal").unlink(missing_ok=True)
        return file

    @contextmanager
    def opened(self, write: bool = False, wait_s: float | None = None) -> Iterator["Contents"]:
        """The contents within one transaction. Writers take turns."""
        with transaction(self.path, write=write, wait_s=wait_s) as db:
            yield Contents(self, db)


class Contents:
    def __init__(self, file: ModelFile, db: sqlite3.Connection) -> None:
        self._file, self._db = file, db

    def head_id(self) -> str:
        """The id of the current version. Cheap enough to poll."""
        row = self._db.execute("SELECT CAST(id AS BLOB) FROM head").fetchone()
        return str((row[0] or b"").decode("latin-1")) if row else ""

    def history(self) -> list[Version]:
        """Oldest first."""
        return [version for version, _ in self._versions()]

    def load(self) -> tuple[Version, Model]:
        """The current version, with every byte of it checked."""
        if not (versions := self._versions()):
            raise Damaged("it holds no version")
        version, manifest = versions[-1]
        store, file = self._chunks(), self._file
        with _decoding():
            fixed, learned = _entries(manifest["pretrained"]), _entries(manifest["learned"])
            arrays = store.read(fixed), store.read(learned)
            if not file.pretrained or file.pretrained[0] != fixed:
                file.pretrained = fixed, packing.unpack_pretrained(*_split(arrays[0]))
            model = packing.unpack_learned(file.pretrained[1], *_split(arrays[1]))
        file.known = _pairs(fixed, arrays[0]) + _pairs(learned, arrays[1])
        return version, model

    def changes(self, step_ids: Sequence[str]) -> dict[str, Change]:
        """Those of the changes that the file still holds, by step id."""
        store = self._chunks()
        with _decoding():
            return {
                manifest["step"]: packing.unpack_change(
                    *_split(store.read(_entries(manifest["change"])))
                )
                for _, manifest in self._manifests("changes")
                if manifest["step"] in step_ids
            }

    def verify(self) -> None:
        """Check the whole file, old versions too."""
        if self._db.execute("PRAGMA quick_check(1)").fetchone()[0] != b"ok":
            raise Damaged("its pages do not add up")
        self._versions()
        self._manifests("changes")
        store = self._chunks()
        for digest in self._used():
            store.checked(digest)

    def append(
        self,
        model: Model,
        action: str,
        description: str,
        changes: Sequence[Change] = (),
        compact: bool = False,
    ) -> Version:
        """Make `model` the current version, and keep the small changes that led to it."""
        store, history = self._chunks(), self.history()
        arrays = _joined(*packing.pack_pretrained(model.pretrained))
        state = _joined(*packing.pack_learned(model))
        fixed, learned = store.stage(arrays), store.stage(state)
        level = (
            9 if compact else int(store.staged_bytes > WRITE_BUDGET_BYTES - MAX_CHANGE_BYTES / 2)
        )
        written = store.flush(level, floats=compact)
        header: dict[str, Any] = {
            "number": history[-1].number + 1 if history else 1,
            "parent": history[-1].id if history else None,
            "time": time.time(),
            "action": action,
            "description": description,
        }
        version_id = self._insert("versions", {**header, "pretrained": fixed, "learned": learned})
        self._set_head(version_id)
        self._keep(changes, store, WRITE_BUDGET_BYTES - written)
        self._trim("versions", MAX_VERSIONS)
        store.keep_only(self._used())
        self._file.known = _pairs(fixed, arrays) + _pairs(learned, state)
        self._file.pretrained = fixed, model.pretrained
        return Version(version_id, **header)

    def drop_changes(self) -> None:
        self._trim("changes", 0)

    def pop(self) -> Version:
        """Drop the current version and return it."""
        *older, last = self.history()
        if not older:
            raise UserError(
                f"{self._file.path} holds no earlier version; there is nothing to undo."
            )
        self._db.execute("DELETE FROM versions WHERE id = ?", (last.id,))
        self._set_head(older[-1].id)
        self._chunks().keep_only(self._used())
        return last

    def _keep(self, changes: Sequence[Change], store: Chunks, budget_bytes: int) -> None:
        for change in map(Change.smallest, changes):
            if change.size_bytes <= max(0, min(budget_bytes, MAX_CHANGE_BYTES)):
                entries = store.stage(_joined(*packing.pack_change(change)))
                budget_bytes -= store.flush(0, floats=False)
                manifest = {"step": change.step.id, "bytes": change.size_bytes, "change": entries}
                self._insert("changes", manifest)
        sizes = np.cumsum([manifest["bytes"] for _, manifest in self._manifests("changes")[::-1]])
        self._trim("changes", min(MAX_CHANGES, int((sizes <= MAX_CHANGES_BYTES).sum())))

    def _chunks(self) -> Chunks:
        return Chunks(self._db, self._file.known)

    def _versions(self) -> list[tuple[Version, Record]]:
        fields = ("number", "parent", "time", "action", "description")
        with _decoding():
            versions = [
                (Version(version_id, *(manifest[name] for name in fields)), manifest)
                for version_id, manifest in self._manifests("versions")
            ]
        ids = [version.id for version, _ in versions] or [""]
        if [version.parent for version, _ in versions[1:]] + [self.head_id()] != ids:
            raise Damaged("a version is missing")
        return versions

    def _texts(self, table: str) -> list[tuple[bytes, bytes]]:
        columns = "CAST(id AS BLOB), CAST(coalesce(manifest, '') AS BLOB)"
        return self._db.execute(f"SELECT {columns} FROM {table} ORDER BY number").fetchall()

    def _manifests(self, table: str) -> list[tuple[str, Record]]:
        rows = self._texts(table)
        if any(digest_of(text).encode() != row_id for row_id, text in rows):
            raise Damaged("a checksum does not match")
        with _decoding():
            return [(row_id.decode(), json.loads(text)) for row_id, text in rows]

    def _used(self) -> set[str]:
        manifests = self._manifests("versions") + self._manifests("changes")
        with _decoding():
            return {
                digest
                for _, manifest in manifests
                for part in ("pretrained", "learned", "change")
                for _, _, digests in manifest.get(part, {}).values()
                for digest in digests
            }

    def _insert(self, table: str, manifest: Record) -> str:
        text = json.dumps(manifest, separators=(",", ":"))
        row_id = digest_of(text.encode())
        self._db.execute(f"INSERT INTO {table} (id, manifest) VALUES (?, ?)", (row_id, text))
        return row_id

    def _trim(self, table: str, count: int) -> None:
        newest = f"SELECT number FROM {table} ORDER BY number DESC LIMIT {count}"
        self._db.execute(f"DELETE FROM {table} WHERE number NOT IN ({newest})")

    def _set_head(self, version_id: str) -> None:
        self._db.execute("DELETE FROM head")
        self._db.execute("INSERT INTO head VALUES (?)", (version_id,))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Damaged("its records cannot be read") from error


def _joined(record: Record, arrays: State) -> State:
    text = json.dumps(record, separators=(",", ":"), default=float)
    return {_RECORD: np.frombuffer(text.encode(), np.uint8)} | arrays


def _split(arrays: State) -> tuple[Record, State]:
    return json.loads(arrays[_RECORD].tobytes()), {k: v for k, v in arrays.items() if k != _RECORD}


def _entries(listed: Record) -> dict[str, Entry]:
    return {name: (dtype, tuple(shape), tuple(ids)) for name, (dtype, shape, ids) in listed.items()}


def _pairs(entries: dict[str, Entry], arrays: State) -> list[tuple[Entry, NDArray[Any]]]:
    return [(entry, arrays[name]) for name, entry in entries.items()]
