"""Late feedback: the losses that are under way, in one game or in many copies."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from admdp_gym.adversaries.blocks import Block, dynamics_of, losses_of
from admdp_gym.compiled import Floats, Ints, inlined, interpreted, jit, struct
from admdp_gym.core.rules import Arrival, Revealed, Rules

MAX_WAITING = 2 * 10**8
"""The most numbers that are kept for the feedback that is under way."""

NONE = -1


@struct
class Queue(NamedTuple):
    """Rings with a *slot* for each time, modulo a power of two that passes the longest delay.

    Attributes:
        losses: `[slot, copy, step]`, what the steps of a time would have reported.
        steps: `[slot, copy]`, their number.
        sums: `[slot, copy]`, the losses that are due at a time.
        first, later: `[slot, copy]`, the slots of those losses' times as a linked list.
        arrived: For each copy, the list that its latest step brought. It has grown at its head,
            and is turned round only if it is read. Until then this is -2 less its first slot.
        now: For each copy, the latest time that has ended.
    """

    horizon: int
    losses: Floats
    steps: Any
    sums: Floats
    first: Any
    later: Any
    arrived: Ints
    now: Ints

    @inlined
    def slot(self, t: int) -> Any:
        """That of a time."""
        return np.uint64(t & (len(self.sums) - 1))

    @inlined
    def note(self, copy: int, t: int, step: int, loss: float, last: bool, delay: float) -> float:
        """Take what a step would report. Gives what it does: at a time's end, all that is due."""
        self.losses[self.slot(t), np.uint64(copy), np.uint64(step)] = loss
        if last:
            return self.close(copy, t, step + 1, delay)
        self.arrived[np.uint64(copy)] = NONE
        return 0.0

    @inlined
    def close(self, copy: int, t: int, steps: int, delay: float) -> float:
        """Send a time's losses on their way, and give the sum of those that are due now."""
        i, now, due = np.uint64(copy), self.slot(t), self.slot(t + int(delay))
        if t + int(delay) < self.horizon:
            total = 0.0
            for step in range(steps):
                total += self.losses[now, i, step]
            self.sums[due, i] += total
            self.steps[now, i], self.later[now, i] = steps, self.first[due, i]
            self.first[due, i] = now
        total, self.arrived[i], self.now[i] = self.sums[now, i], -2 - self.first[now, i], t
        self.sums[now, i], self.first[now, i] = 0.0, NONE
        return float(total)

    @inlined
    def oldest(self, copy: int) -> int:
        """The slot of the oldest time that has just arrived, or `NONE`."""
        if self.arrived[copy] < NONE:
            newer, slot = NONE, -2 - int(self.arrived[copy])
            while slot != NONE:
                place = np.uint64(slot), np.uint64(copy)
                older, self.later[place] = int(self.later[place]), newer
                newer, slot = slot, older
            self.arrived[copy] = newer
        return int(self.arrived[copy])

    @inlined
    def read(self, copy: int, slot: int, out: Floats) -> tuple[int, int, int]:
        """Fill `out` with the losses that have arrived from a slot.

        Gives their time, their number, and the slot that arrives next or `NONE`.
        """
        place, now = (np.uint64(slot), np.uint64(copy)), self.now[copy]
        for step in range(self.steps[place]):
            out[step] = self.losses[place[0], place[1], step]
        time = now - ((now - slot) & (len(self.sums) - 1))
        return int(time), int(self.steps[place]), int(self.later[place])

    @jit
    def abandon(self, copy: int, t: int, steps: int, delay: float) -> None:
        """Close a round that has no last step. The next one's carries the sum that is due now."""
        total = self.close(copy, t, steps, delay)
        self.sums[self.slot(t + 1), copy] += total

    def restart(self, copies: Any) -> None:
        """Begin these copies' next games."""
        self.first[:, copies] = self.arrived[copies] = NONE
        self.sums[:, copies] = 0.0


_oldest, _read = interpreted(Queue.oldest), interpreted(Queue.read)


def late_arrays(rules: Rules) -> tuple[Revealed | None, Revealed | None]:
    """The table of losses and the dynamics that arrive late, if they do."""
    late = {each.key == "losses": each for each in rules.revealed_after if each.informative}
    return late.get(True), late.get(False)


def slots_for(rules: Rules, numbers: int) -> int:
    """The slots of a ring, if one with so many numbers in each is within the limit."""
    assert rules.feedback_delay is not None
    slots = 1 << rules.feedback_delay.most.bit_length()
    if slots * numbers > MAX_WAITING:
        raise ValueError(
            f"Delays of up to {rules.feedback_delay.most:,} would keep {slots * numbers:,} numbers "
            f"waiting, and the limit is {MAX_WAITING:,}. Use a shorter delay, or fewer copies."
        )
    return slots


def queue_slots(rules: Rules, copies: int = 1) -> int:
    """Those of a `Queue`. Each holds a time's losses and at most five more numbers a copy."""
    return slots_for(rules, copies * (rules.length + 5))


def make_queue(rules: Rules, copies: int = 1) -> Queue:
    """An empty one."""
    shape = queue_slots(rules, copies), copies
    losses, sums = np.zeros((*shape, rules.length)), np.zeros(shape)
    steps, first, later = np.full((3, *shape), NONE, dtype=np.int32)
    arrived, now = np.full((2, copies), NONE)
    return Queue(rules.horizon, losses, steps, sums, first, later, arrived, now)


def blank_arrival(rules: Rules) -> Arrival:
    """One with room for any time's feedback."""
    arrays = (np.zeros(r.shape, r.dtype) if r else np.zeros(0) for r in late_arrays(rules))
    return Arrival(NONE, np.zeros(rules.length), *arrays)


def arrivals_of(
    queue: Queue, copy: int, rules: Rules, draw: Callable[[int], Block]
) -> list[Arrival]:
    """What a copy's latest step brought, oldest first. `draw` gives a time's block."""
    found, slot = [], _oldest(queue, copy)
    while slot != NONE:
        _, losses, table, dynamics = blank_arrival(rules)
        time, steps, slot = _read(queue, copy, slot, losses)
        if table.size or dynamics.size:
            block = draw(time)
            for out, part in (table, losses_of), (dynamics, dynamics_of):
                if out.size:
                    out[:] = part(block).reshape(out.shape)
        found.append(Arrival(time, losses[:steps], table, dynamics))
    return found


def waiting_tables(rules: Rules, wanted: bool) -> tuple[Any, Any]:
    """For compiled play: flat rings of the tables of losses and of the dynamics under way."""
    sizes = [math.prod(each.shape) * wanted if each else 0 for each in late_arrays(rules)]
    slots, blank = slots_for(rules, sum(sizes)), blank_arrival(rules)
    return np.zeros((slots, sizes[0])), np.zeros((slots, sizes[1]), blank.dynamics.dtype)
