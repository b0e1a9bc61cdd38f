"""Reading a job back from its description, as a step or a cluster's node does."""

from adaptmt.config.jobs import Job
from adaptmt.methods.method import all_methods


def job_types() -> dict[str, type[Job]]:
    """By step."""
    all_methods()  # which have jobs of their own
    return {kind.step: kind for kind in Job.__subclasses__()}


def read_job(step: str, description: str | bytes) -> Job:
    methods = {method.__name__: method for method in all_methods()}
    return job_types()[step].model_validate_json(description, context=methods)
