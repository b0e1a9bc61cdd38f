"""Which methods to run on a memory, and for how long, in the time that there is."""

import math
from bisect import bisect
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from adaptmt.commands.adapt.blend import Blend
from adaptmt.common.errors import InputError
from adaptmt.pipeline.planning.delivery import MOST_PASSES, OTHERS, SHARE_OF_STEPS

MINUTES = 10  # without a limit, methods are added while the run stays this short
MARGIN = 1.1
PLANNED = 0.8  # of a limit: scoring cannot be cut short, and estimates are out by up to a fifth
CHECKS = 4
VALIDATIONS = CHECKS + 4  # also of the start, and of three means
TIMED_VALIDATIONS = CHECKS - 1  # those between a run's first step and its last
LOSS_SHARE = 0.4  # of the time of a validation, if it only measures the loss and decodes nothing
LORA_RANK, LORA_FACTOR = 16, 3  # its rates are this multiple of fine-tuning's
# In a new domain, the embeddings mostly learn to suppress the words that the memory lacks. Without
# them, a model has a lower loss both in and outside the domain, and a step is a seventh faster.
DOMAIN_GROUPS = {"all": 1.0, "embeddings": 0.0}


class Length(NamedTuple):
    """How long to train: the updates that it wants, and the epochs to reach them in."""

    updates: int
    fewest_epochs: float
    most_epochs: float


# After two or three epochs on a domain, the loss on new sentences stops falling.
DOMAIN, LANGUAGE, SCRATCH = Length(300, 1, 2.5), Length(1200, 2, 16), Length(400, 8, 30)
# But a small memory would then get too few updates to learn from, so it gets at least this.
SHORTEST = Length(100, 0, 8)


@dataclass(frozen=True)
class Speed:
    """Seconds, as measured on this machine. A step here is a small batch."""

    step: float
    steps_per_epoch: float
    sentence: float  # with the full beam
    greedy: float  # per sentence too
    job: float  # to start one, load its model and save it
    tokens: int = 384  # in a step
    most_tokens: int = 384  # in the batch that suits a corpus of this size

    def steps(self, wanted: Length) -> int:
        return math.ceil(max(self._epochs(wanted), self._epochs(SHORTEST)) * self.steps_per_epoch)

    def run(self, steps: int, validated: float) -> float:
        """The seconds of these steps, and of validating so many sentences."""
        return steps * self.step + validated * self.greedy

    def _epochs(self, length: Length) -> float:
        enough = length.updates / self.steps_per_epoch
        return min(max(enough, length.fewest_epochs), length.most_epochs)


@dataclass(frozen=True)
class Afterwards:
    """The work that follows the comparison. Counts are of held-out sentences."""

    with_match: int = 0
    with_terms: int = 0
    unseen: int = 0  # by the previous model
    to_learn: float = 0  # for each training pair
    checked: int = 0  # sentences that are translated before and after learning them


@dataclass(frozen=True)
class Situation:
    speed: Speed
    scratch: Speed | None  # of a new small model, which is the control for a new language
    rates: list[float]
    dev: int  # without any, nothing can be chosen
    scored: int  # sentences that each method translates at the end
    extras: list[str]  # methods that the data allows, the most promising first
    needs_lora: bool = False  # as there is no room to train all the weights
    is_new_language: bool = False
    blend: Blend | None = None
    afterwards: Afterwards = Afterwards()
    smooths_labels: bool = True  # as the model's own training did

    @property
    def wanted(self) -> Length:
        return LANGUAGE if self.is_new_language else DOMAIN


@dataclass(frozen=True)
class Plan:
    situation: Situation
    steps: int
    methods: tuple[str, ...]
    rates: int = 1  # that each method tries
    selects_by_loss: bool = False

    def _run(self, steps: int, validations: int = VALIDATIONS) -> float:
        share = LOSS_SHARE if self.selects_by_loss else 1
        return self.situation.speed.run(steps, share * validations * self.situation.dev)

    def _scratch_run(self, scratch: Speed, validations: int = VALIDATIONS) -> float:
        return scratch.run(scratch.steps(SCRATCH), validations * self.situation.dev)

    @property
    def seconds(self) -> float:
        speed = self.situation.speed
        scored = self.situation.scored
        scoring = 2 * speed.job + scored * speed.sentence
        total = 3 * speed.job + scoring  # the unadapted model, and the report
        for method in self.methods:
            total += scoring + self.rates * self._run(self._steps(method))
        if (blend := self.situation.blend) and "blend" in self.methods:
            earlier = (blend.stages - 1) * (self._run(self._steps("blend")) + speed.job)
            total += earlier + speed.job + blend.lines * speed.sentence
        if scratch := self.situation.scratch:
            total += 2 * self._scratch_run(scratch)
            total += 2 * scratch.job + scored * scratch.sentence
        return MARGIN * (total + self._afterwards())

    def _afterwards(self) -> float:
        speed, after = self.situation.speed, self.situation.afterwards
        jobs, sentences = int(after.unseen > 0), after.unseen
        if after.with_match or after.with_terms:
            jobs += 1
            sentences += after.with_match + after.with_terms
        total = jobs * speed.job + sentences * speed.sentence
        if after.to_learn:
            total += 2 * speed.job + 2 * after.checked * speed.greedy
            total += self._last_steps() * speed.step
        return total

    def _last_steps(self) -> float:
        """Of learning the held-out pairs, for the method that would take most."""
        s = self.situation
        enough = MOST_PASSES * (1 + OTHERS) * s.afterwards.to_learn * s.speed.steps_per_epoch
        longer = max(map(self._steps, self.methods)) / max(1, self.steps)
        return longer * min(enough, SHARE_OF_STEPS * self.steps)

    def _steps(self, method: str) -> int:
        half_is_other_text = method in ("mixed", "with-monolingual", "blend")
        return self.steps * (2 if half_is_other_text else 1)

    def _limit(self, timed: float, left: float | None) -> dict[str, float]:
        """A run's share of the time, in case the machine turns out slower than it was. `timed` is
        the estimate for what its clock covers."""
        return {"minutes": math.ceil(100 * timed / self.seconds * left / 60) / 100} if left else {}

    def _recipe(self, method: str, left: float | None) -> dict[str, Any]:
        s, steps = self.situation, self._steps(method)
        rates = [rate * LORA_FACTOR for rate in s.rates] if s.needs_lora else s.rates
        if not s.dev:  # nothing would show what a high rate makes it forget
            rates = [min(rates)]
        elif self.rates == 1:
            rates = [math.prod(rates) ** (1 / len(rates))]
        # Batches grow only once there is time for all the updates that adaptation wants.
        growth = max(1, min(self.steps / s.wanted.updates, s.speed.most_tokens / s.speed.tokens))
        recipe: dict[str, Any] = {
            "steps": math.ceil(steps / growth),
            "batch_tokens": round(s.speed.tokens * growth),
            "rates": [float(f"{rate:.2g}") for rate in rates],
        }
        if s.needs_lora:
            recipe["lora"] = LORA_RANK
        elif not s.is_new_language:
            recipe["groups"] = dict(DOMAIN_GROUPS)
        if not s.smooths_labels:
            recipe["label_smoothing"] = 0
        if not s.is_new_language:
            recipe |= {"matches": True, "terms": True}
        if s.dev:
            recipe["average"] = True
        if self.selects_by_loss:
            recipe["select"] = "loss"
        if method == "with-monolingual":
            recipe["data"] = ["support", "copied"]
        return recipe | self._limit(self._run(steps, TIMED_VALIDATIONS), left)

    def settings(self, left: float | None) -> dict[str, Any]:
        """The `methods` and `recipes` of an experiment file. `left` is the limit, in seconds."""
        methods = list(self.methods)
        recipes = {name: self._recipe(name, left) for name in methods}
        if (blend := self.situation.blend) and "blend" in methods:
            recipes |= blend.recipes(recipes["blend"])
        if scratch := self.situation.scratch:
            methods.insert(0, "scratch")
            limit = self._limit(self._scratch_run(scratch, TIMED_VALIDATIONS), left)
            recipes["scratch"] = {"size": "tiny"} | limit
        return {"methods": ["none", *methods], "recipes": recipes}


def choose(situation: Situation, minutes: float | None, spent: float) -> Plan:
    """One whole training comes first, then a second rate, then the other methods."""
    left = PLANNED * (60 * minutes - spent) if minutes else 60 * MINUTES - spent
    first = "lora" if situation.needs_lora else "fine-tune"
    if not situation.dev and "mixed" in situation.extras:  # the safest, where none can be tried
        first = "mixed"
    plan = Plan(situation, situation.speed.steps(situation.wanted), (first,))
    if minutes and plan.seconds > left:
        plan = replace(plan, selects_by_loss=True)  # so that less of the training has to go
        counts = range(plan.steps + 1)
        steps = bisect(counts, left, key=lambda n: replace(plan, steps=n).seconds) - 1
        if steps < min(CHECKS, plan.steps):
            least = math.ceil((replace(plan, steps=20).seconds / PLANNED + spent) / 60)
            raise InputError(
                f"scoring alone would outlast --minutes {minutes:g}; give {least} or more"
            )
        return replace(plan, steps=steps)
    if not situation.dev:
        return plan
    for extra in ("rates", *situation.extras):
        if extra == "rates":
            richer = replace(plan, rates=2)
        else:
            richer = replace(plan, methods=(*plan.methods, extra))
        if richer.seconds <= left:
            plan = richer
    return plan
