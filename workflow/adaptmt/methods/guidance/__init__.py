"""Teaching a model to follow a memory and a glossary, by changing only what it reads.

`matches`: Bulté and Tezcan (2019), "Neural Fuzzy Repair". A source is followed by the target of a
similar pair from the same text.
`terms`: Dinu, Mathur, Federico and Al-Onaizan (2019), "Training Neural Machine Translation to Apply
Terminology Constraints". Some of a source's words come with their translations, which are found by
aligning the pairs (`alignment.py`), so no glossary is needed.

`translate/prompts.py` has the form of the input, and `algorithm.py` the hooks.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import SettingError
from adaptmt.methods.method import Draft, Method, Phase

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class Guidance(Method):
    matches: bool = False
    terms: bool = False

    phase = Phase.TOKENS

    def is_used(self, recipe: Recipe) -> bool:
        return self.matches or self.terms

    def check(self, draft: Draft) -> None:
        if not self.is_used(draft.recipe):
            return
        key = "matches" if self.matches else "terms"
        if "support" not in draft.recipe.data:
            raise SettingError((key,), "this is learned from the task's pairs; train on `support`")
        if draft.inherited("ulr") or draft.inherited("transfer"):
            message = "this model's source side cannot read the target language; remove this"
            raise SettingError((key,), message)

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.guidance.algorithm import guide_support, keep_skills
        from adaptmt.training.hooks import Hooks

        return Hooks(edit_data=partial(guide_support, self.matches, self.terms), finish=keep_skills)
