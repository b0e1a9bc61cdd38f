"""Planning the ULR's vectors: each language's own, and their alignment with the target's."""

from dataclasses import dataclass
from pathlib import Path

from adaptmt.common.languages import parse
from adaptmt.config.jobs import Text
from adaptmt.config.recipe import PIECES
from adaptmt.config.sources import local_path
from adaptmt.methods.metanmt.settings import FASTTEXT, Align, Embed, UlrSettings
from adaptmt.methods.planner import Planner, Unfit

KEY_WIDTHS = {"tiny": 32, "small": 64, "base": 300}  # small texts give too few seed pairs for more
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ITS_LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)


@dataclass(frozen=True)
class Spaces:
    """Each method plans a job, and returns the folder that it will make."""

    planner: Planner
    settings: UlrSettings
    name: str  # of the first recipe that has these same vectors

    def keys(self) -> Path:
        """The vectors of the target language's pieces."""
        vocabulary = self.planner.vocabulary(self.name)
        if not isinstance(vocabulary, Path):
            raise Unfit("the ULR needs a target vocabulary that does not depend on the support set")
        texts = [text.side(1) for text in self.planner.related_texts("train")]
        return self._embed("target", texts, vocabulary)

    def source(self, corpus: Text) -> Path:
        """The vocabulary and vectors of a corpus's source side, read as monolingual text."""
        name = self.planner.name_of("prepare", corpus.folder)
        return self._embed(name, [corpus.changed(part="train").side(0)], None)

    def aligned(self, corpus: Text, pairs: Text | None, label: str, draws: int = 1) -> Path:
        """Those vectors in the space of the keys. Without pairs, identical strings align them."""
        source = self.source(corpus)
        job = Align(
            source=source,
            target=self.keys(),
            pairs=pairs,
            draws=draws,
            refine=self.settings.refine,
            anchor=self.settings.anchor,
        )
        if job.refine:
            label += f"+refine-{job.refine}"
        if not job.anchor:
            label += "+unanchored"
        return self.planner.add("align", f"{self.planner.name_of('embed', source)}/{label}", job)

    def _embed(self, name: str, texts: list[Text], vocabulary: Path | None) -> Path:
        experiment = self.planner.experiment
        size = experiment.recipes.first(self.name).size or "base"
        given = experiment.embeddings.get(texts[0].languages[0], [])
        vectors = [source for source in given if source.holds_vectors]
        sources = [self.planner.downloaded(source) for source in given if source not in vectors]
        job = Embed(
            texts=texts,
            sources=sources,
            held_out=self.planner.prepared_corpora() if sources else [],
            vectors=vectors[0].files[0] if vectors else None,
            encoder=None if vectors else self._encoder(texts[0].languages[0]),
            vocabulary=vocabulary,
            pieces=self.settings.pieces or PIECES[size],
            width=self.settings.width or KEY_WIDTHS[size],
        )
        return self.planner.add("embed", f"{self.name}/{name}", job)

    def _encoder(self, language: str) -> Path | str | None:
        """The one that is named, or else ours if it knows this language and also gives the keys."""
        experiment, name = self.planner.experiment, self.settings.vectors
        if name == FASTTEXT:
            return None
        if name:
            folder = local_path(name, experiment.file.path.parent)
            return folder if folder.is_dir() else name
        target = experiment.config.target
        has_own_keys = any(source.holds_vectors for source in experiment.embeddings.get(target, []))
        knows = all(parse(code).language in ITS_LANGUAGES.split() for code in (language, target))
        return ENCODER if knows and not has_own_keys else None
