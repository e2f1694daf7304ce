"""Orders calls for execution."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heapify, heappop, heappush

from gaslight_eval.benchmark.calls import Call


class CallScheduler:
    """A priority queue that releases each call once, after its parent has completed.

    Ready calls are released in dataset order. Calls that share a prefix are adjacent, so a conversation
    completes while it is still in the server's prefix cache. In the tail of the run the longest dependency
    chains have priority instead, so that the last one doesn't execute serially.
    """

    def __init__(self, calls: Sequence[Call], concurrency: int) -> None:
        """`calls` are the pending calls, parents first. A parent not in `calls` counts as completed."""
        self._calls = calls
        self._index_by_call_id = {call.id: index for index, call in enumerate(calls)}
        self._child_indices: dict[int, list[int]] = defaultdict(list)
        self._heights = [1] * len(calls)
        root_indices = []
        for index in reversed(range(len(calls))):
            parent_index = self._index_by_call_id.get(calls[index].parent or "")
            if parent_index is None:
                root_indices.append(index)
            else:
                self._child_indices[parent_index].append(index)
                self._heights[parent_index] = max(self._heights[parent_index], self._heights[index] + 1)
        self._remaining_count = len(calls)
        self._tail_count = concurrency * (max(self._heights, default=0) + 1) if concurrency > 1 else 0
        self._ready_heap = sorted(self._build_heap_entry(index) for index in root_indices)

    def __bool__(self) -> bool:
        """Whether a call is ready."""
        return bool(self._ready_heap)

    def pop_ready_call(self) -> Call:
        _, index = heappop(self._ready_heap)
        self._remaining_count -= 1
        if self._remaining_count == self._tail_count:
            self._ready_heap = [self._build_heap_entry(ready_index) for _, ready_index in self._ready_heap]
            heapify(self._ready_heap)
        return self._calls[index]

    def mark_completed(self, call: Call, defer_children: bool = False) -> None:
        """Release the children of `call`: after all other ready calls if `defer_children`."""
        for child_index in self._child_indices.pop(self._index_by_call_id[call.id], ()):
            entry = (1, child_index) if defer_children else self._build_heap_entry(child_index)
            heappush(self._ready_heap, entry)

    def _build_heap_entry(self, index: int) -> tuple[int, int]:
        return (-self._heights[index] if self._remaining_count <= self._tail_count else 0, index)
