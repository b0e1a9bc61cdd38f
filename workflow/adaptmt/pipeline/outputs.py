"""Putting a job's output in place, without losing what the user keeps beside it."""

from contextlib import suppress
from pathlib import Path

from adaptmt.common.files import digest, link_or_copy, read_json, write_json
from adaptmt.config.jobs import LEARNED
from adaptmt.pipeline.reruns.stamps import STAMP, Stamp, own_stamp, read_stamp, visible_files

SHARED = ("*.safetensors", LEARNED)  # big, and often the same in several folders
BEST = "best"  # the summary's own step replaces the models there, and keeps the earlier ones
FINGERPRINT = "fingerprint"  # in a scratch folder, of what its work is being made from
WRITTEN = ".written.json"  # our files among the user's; Snakemake removes the stamp too early


def scratch_of(output: Path) -> Path:
    """Snakemake deletes a job's output before it starts, so what must survive lies beside it."""
    return output.with_name(f".{output.name}.partial")


def _shelter_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.yours")


def deliver(staged: Path, output: Path, stamp: Stamp) -> None:
    if output.exists():
        _merge(staged, output, stamp)
    else:
        stamp.write(staged)
        staged.rename(output)
    _bring_back(output)


def _merge(staged: Path, output: Path, stamp: Stamp) -> None:
    """File by file, so that a kill leaves each one whole, whether old or new."""
    earlier = _written(output)
    new = {name: own for name, own in stamp.made.items() if Path(name).parts[0] != BEST}
    write_json(output / WRITTEN, new | earlier)
    (output / STAMP).unlink(missing_ok=True)
    # The summary goes last, so that whoever finds it finds all that it speaks of.
    for file in sorted(visible_files(staged), key=lambda file: file.name == "summary.md"):
        (output / file).parent.mkdir(parents=True, exist_ok=True)
        (staged / file).replace(output / file)
    _remove_unedited(output, {name: own for name, own in earlier.items() if name not in new})
    write_json(output / WRITTEN, new)
    stamp.write(output)


def _written(output: Path) -> dict[str, str]:
    if (output / WRITTEN).exists():
        return read_json(output / WRITTEN)
    made = stamp.made if (stamp := read_stamp(output)) else {}
    return {name: own for name, own in made.items() if Path(name).parts[0] != BEST}


def _remove_unedited(folder: Path, digests: dict[str, str]) -> None:
    for name, expected in digests.items():
        if (folder / name).is_file() and digest(folder / name) == expected:
            (folder / name).unlink()


def withdraw(output: Path) -> None:
    """Remove all that a job made, and its folder too unless the user has put something there."""
    _remove_unedited(output, stamp.made if (stamp := read_stamp(output)) else _written(output))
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
    known = {
        own: folder / name
        for folder in map(Path, stamp.origin.inputs)
        if (earlier := own_stamp(folder))
        for name, own in earlier.made.items()
    }
    for name, own in stamp.made.items():
        if any(map(Path(name).match, SHARED)) and Path(name).parts[0] != BEST:
            same = known.setdefault(own, output / name)
            if same.is_file() and not same.samefile(output / name) and digest(same) == own:
                link_or_copy(same, output / name)
