"""A row's peers are the transactions in its night's window that share its key, itself included."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraud_core.arrays import Flags, Floats
from fraud_core.features.aggregate import Key, key_name
from fraud_core.features.spec import FeatureSpec

T = TypeVar("T")
Array = NDArray[Any]
SECOND_BITS = 32


def as_codes(values: pl.DataFrame) -> NDArray[np.uint32]:
    """Row by column: the window's four-byte values as bits, so that a gap equals a gap."""
    return np.column_stack([column.to_numpy().view(np.uint32) for column in values])


@dataclass
class Night:
    """The rows being described, and all that they can see."""

    spec: FeatureSpec
    rows: pl.DataFrame  # as they were read
    own: pl.DataFrame  # the same, compacted
    window: pl.DataFrame
    frauds: pl.DataFrame  # those of the whole memory, by report or by verdict
    days_behind: int
    _kept: dict[Any, Any] = field(default_factory=dict)

    def once(self, name: Any, work: Callable[[], T]) -> T:
        """For work that several features share."""
        if name not in self._kept:
            self._kept[name] = work()
        return self._kept[name]

    def column(self, name: str) -> Array:
        return self.once(name, self.window[name].to_numpy)

    def days_with_data(self, days: int) -> int:
        ages = self.once("ages", lambda: self.window[".age"].unique().to_numpy())
        return int((ages < days).sum())

    def peers(self, key: Key) -> "Peers":
        name = key_name(key)
        return Peers(self, self.window, self.window[name], self.own[name])


class Peers:
    """Masks and values have an entry for each peer, and results one for each row described."""

    def __init__(self, night: Night, among: pl.DataFrame, keys: pl.Series, own: pl.Series) -> None:
        self.night, self.keys, self.own_keys = night, keys, own
        self._among, self._columns = among, dict[str, Array]()
        groups = own.unique().to_frame("key").with_row_index("group")
        self._groups = len(groups)

        def matched(these: pl.Series, nulls_equal: bool) -> pl.DataFrame:
            numbered = these.to_frame("key").with_row_index("place")
            return numbered.join(groups, on="key", maintain_order="left", nulls_equal=nulls_equal)

        self.own_group = matched(own, True)["group"].to_numpy().astype(np.int64)
        found = matched(keys, False)
        self.place, self.group = (found[n].to_numpy().astype(np.int64) for n in ("place", "group"))

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            self._columns[name] = self._among[name].to_numpy()[self.place]
        return self._columns[name]

    def codes(self, names: list[str], chosen: Array) -> Array:
        """Peer by column, for the peers at these positions."""
        return as_codes(self._among.select(names)[self.place[chosen]])

    def own(self, name: str) -> Array:
        return self.night.own[name].to_numpy()

    @cached_property
    def remembered(self) -> "Peers":
        """The frauds of the whole memory that share the key."""
        frauds = self.night.frauds
        return Peers(self.night, frauds, frauds[self.keys.name], self.own_keys)

    @cached_property
    def is_usual(self) -> Flags:
        """An earlier payment that is not known to be a fraud."""
        return (self[".age"] > 0) & self[".paid"] & ~self[".fraud"]

    def count(self, mask: Flags) -> Array:
        return np.bincount(self.group[mask], minlength=self._groups)[self.own_group]

    def sum(self, values: Array, mask: Flags) -> Floats:
        return np.bincount(self.group[mask], values[mask], self._groups)[self.own_group]

    def max(self, values: Array, mask: Flags) -> Floats:
        largest = np.full(self._groups, -np.inf)
        np.maximum.at(largest, self.group[mask], values[mask].astype(float))
        return np.where(np.isinf(largest), np.nan, largest)[self.own_group]

    def min(self, values: Array, mask: Flags) -> Floats:
        return -self.max(-values, mask)

    def median(self, values: Array, mask: Flags) -> Floats:
        frame = pl.DataFrame({"group": self.group[mask], "value": values[mask]})
        groups, middles = frame.group_by("group").agg(pl.col("value").median())
        medians = np.full(self._groups, np.nan)
        medians[groups.to_numpy()] = middles.to_numpy()
        return medians[self.own_group]

    def distinct(self, codes: Array, mask: Flags) -> Array:
        pairs = np.sort(self.group[mask] << 32 | codes[mask])
        firsts = pairs[np.diff(pairs, prepend=-1) != 0]
        return np.bincount(firsts >> 32, minlength=self._groups)[self.own_group]

    def to_peers(self, results: Floats) -> Floats:
        """Each peer's copy of the result for its key."""
        by_group = np.full(self._groups, np.nan)
        by_group[self.own_group] = results
        return by_group[self.group]

    @cached_property
    def line(self) -> "Line":
        return Line(self, np.ones(len(self.group), bool))


class Line:
    """Some peers by key and then by time, so that a binary search finds a row's neighbours."""

    def __init__(self, peers: Peers, mask: Flags) -> None:
        chosen = np.flatnonzero(mask)
        # The window is in time order, so a peer's position can stand for its time.
        self.order = np.sort(peers.group[chosen] << 32 | chosen) & (2**32 - 1)
        own_seconds = peers.own(".second")
        origin = own_seconds.min() - 2 ** (SECOND_BITS - 1)
        self._points = (peers.group << SECOND_BITS | (peers[".second"] - origin))[self.order]
        own_points = peers.own_group << SECOND_BITS | (own_seconds - origin)
        # Searching in order is ten times as quick, as it stays in the processor's cache.
        self._own_order = np.argsort(own_points)
        self._own_points = own_points[self._own_order]
        sizes = np.bincount(peers.group[chosen], minlength=peers.own_group.max() + 1)
        self.end = np.cumsum(sizes)[peers.own_group]
        self.start = self.end - sizes[peers.own_group]

    def through(self, seconds: int) -> Array:
        """The position just past the row's peers of up to so many seconds after it."""
        found = np.empty_like(self._own_order)
        found[self._own_order] = np.searchsorted(self._points, self._own_points + seconds, "right")
        return found

    def at(self, positions: Array, values: Array) -> Floats:
        """The values of the peers at these positions; NaN where that is past the row's key."""
        found = (self.start <= positions) & (positions < self.end)
        result = np.full(len(positions), np.nan)
        result[found] = values[self.order[positions[found]]]
        return result
