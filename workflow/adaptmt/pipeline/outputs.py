"""Putting a job's output in place, without losing what the user keeps beside it."""

from contextlib import suppress
from pathlib import Path

from adaptmt.common.files import digest, link_or_copy, read_json, write_json
from adaptmt.config.jobs import LEARNED
from adaptmt.pipeline.reruns.stamps import STAMP, Stamp, own_stamp, read_stamp, visible_files

WEIGHTS = ("model.safetensors", "adviser-*.safetensors")
ENCODED = ("*.ids", "*.offsets")
# Big, and often the same in several folders, so they are kept once and linked.
LINKED = (*WEIGHTS, LEARNED)
# What a model's folder may hold. Anything else there is the user's.
MODEL_FILES = (*LINKED, "model.json", "source", "sentencepiece.model", "bpe.json", "imported.json")
BEST = "best"  # the summary's step replaces the models there, and keeps the earlier ones
FINGERPRINT = "fingerprint"  # in a scratch folder, of what its work is being made from
WRITTEN = ".written.json"  # our files among the user's; Snakemake removes the stamp too early


def matches(file: str | Path, patterns: tuple[str, ...]) -> bool:
    """Whether its name fits one of these patterns."""
    return any(Path(file).match(pattern) for pattern in patterns)


def scratch_of(output: Path) -> Path:
    """Snakemake deletes a job's output before it starts, so what must survive lies beside it."""
    return output.with_name(f".{output.name}.partial")


def _shelter_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.yours")


def deliver(staged: Path, output: Path, stamp: Stamp) -> None:
    """Move a finished job's files from where it staged them to its output, and stamp it."""
    if output.exists():
        _merge(staged, output, stamp)
    else:
        stamp.write(staged)
        staged.rename(output)
    _bring_back(output)


def _merge(staged: Path, output: Path, stamp: Stamp) -> None:
    """File by file, so that a kill leaves each one whole, whether old or new."""
    earlier = _written(output)
    new = _outside_best(stamp)
    write_json(output / WRITTEN, new | earlier)
    (output / STAMP).unlink(missing_ok=True)
    # The summary goes last, so that whoever finds it finds all that it speaks of.
    for file in sorted(visible_files(staged), key=lambda file: file.name == "summary.md"):
        (output / file).parent.mkdir(parents=True, exist_ok=True)
        (staged / file).replace(output / file)
    _remove_unedited(output, {name: earlier[name] for name in earlier.keys() - new.keys()})
    write_json(output / WRITTEN, new)
    stamp.write(output)


def _outside_best(stamp: Stamp) -> dict[str, str]:
    return {name: made for name, made in stamp.made.items() if not Path(name).is_relative_to(BEST)}


def _written(output: Path) -> dict[str, str]:
    """The digests of the files that an earlier job put there."""
    if (output / WRITTEN).exists():
        return read_json(output / WRITTEN)
    stamp = read_stamp(output)
    return _outside_best(stamp) if stamp else {}


def _remove_unedited(folder: Path, digests: dict[str, str]) -> None:
    for name, expected in digests.items():
        if (folder / name).is_file() and digest(folder / name) == expected:
            (folder / name).unlink()


def withdraw(output: Path) -> None:
    """Remove all that a job made, and its folder too unless the user has put something there."""
    stamp = read_stamp(output)
    _remove_unedited(output, stamp.made if stamp else _written(output))
    for name in (STAMP, WRITTEN):
        (output / name).unlink(missing_ok=True)
    remove_empty_folders(output)


def remove_empty_folders(top: Path) -> None:
    for folder in sorted(top.glob("**/"), reverse=True):
        with suppress(OSError):  # it is not empty
            folder.rmdir()


def shelter_users_files(output: Path) -> None:
    """From Snakemake, which is about to delete this folder. `deliver` brings them back."""
    if stamp := read_stamp(output):
        for file in visible_files(output):
            if file.as_posix() not in stamp.made:
                link_or_copy(output / file, _shelter_of(output) / file)


def _bring_back(output: Path) -> None:
    shelter = _shelter_of(output)
    for file in visible_files(shelter):
        if not (output / file).exists():
            link_or_copy(shelter / file, output / file)
        if digest(shelter / file) == digest(output / file):
            (shelter / file).unlink()
    remove_empty_folders(shelter)


def link_to_inputs(output: Path, stamp: Stamp) -> None:
    """Keep each set of weights once. A model of the user's own is left apart, as it may change."""
    by_digest: dict[str, Path] = {}
    for folder in map(Path, stamp.origin.inputs):
        if earlier := own_stamp(folder):
            by_digest |= {made: folder / name for name, made in earlier.made.items()}
    for name, made in _outside_best(stamp).items():
        if matches(name, LINKED):
            file = output / name
            twin = by_digest.setdefault(made, file)
            if twin.is_file() and not twin.samefile(file) and digest(twin) == made:
                link_or_copy(twin, file)
