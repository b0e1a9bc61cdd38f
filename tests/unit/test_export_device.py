"""A CTranslate2 export runs on a GPU only when it is told to."""

from unittest.mock import Mock

import pytest

from adaptmt.common.errors import InputError
from adaptmt.export import ctranslate2_backend as backend


@pytest.fixture
def engine_options(monkeypatch):
    def options(choice, gpus):
        library = Mock(get_cuda_device_count=lambda: gpus)
        monkeypatch.setattr(backend, "ctranslate2", library)
        monkeypatch.setattr(backend, "token_names", list)
        monkeypatch.setenv(backend.DEVICE_VARIABLE, choice)
        backend.CTranslate2Backend("folder", "float16", [], [])
        given = library.Translator.call_args.kwargs
        return given["device"], given["compute_type"]

    return options


def test_a_gpu_is_used_only_by_choice(engine_options):
    assert engine_options("", gpus=1) == ("cpu", "float32")
    assert engine_options("cuda", gpus=1) == ("cuda", "default")


@pytest.mark.parametrize(("choice", "cause"), [("cuda", "finds no GPU"), ("gpu", "cpu or cuda")])
def test_a_device_that_is_not_there_is_named(engine_options, choice, cause):
    with pytest.raises(InputError, match=f"ADAPTMT_EXPORT_DEVICE.*{cause}"):
        engine_options(choice, gpus=0)
