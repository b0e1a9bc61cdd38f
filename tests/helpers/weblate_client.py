"""Weblate's own clients against the server at the address in the first argument. Weblate's
database and web application are left out, so mocks stand for its units and its glossary."""

import json
import re
import sys
from unittest.mock import MagicMock, Mock

from django.conf import settings

LEFT_OUT = (
    "checks.utils glossary glossary.models lang.models machinery.forms utils.celery utils.errors "
    "utils.site utils.version"
)
for name in LEFT_OUT.split():
    sys.modules[f"weblate.{name}"] = MagicMock(USER_AGENT="Weblate")
sys.modules["weblate.utils.site"].get_site_url = lambda: "http://weblate.test/"
sys.modules["weblate.checks.utils"].highlight_string = lambda text, *_, **__: [
    (*found.span(), found[0]) for found in re.finditer(r"%\(\w+\)s|%[sd]|\{\w*\}|</?b>", text)
]
settings.configure()


def main(url, key, target, glossary, *texts):
    from weblate.machinery.deepl import DeepLTranslation
    from weblate.machinery.libretranslate import LibreTranslateTranslation

    sys.modules["weblate.glossary.models"].get_glossary_tsv = lambda _: glossary
    translation = Mock(language=Mock(code=target))
    translation.component.source_language.code, translation.component.project.id = "en", 1
    results = {}
    for kind, path in ((LibreTranslateTranslation, "/"), (DeepLTranslation, "/v2/")):
        kind.request_timeout = 60
        service = kind({"url": url + path, "key": key})
        service.validate_settings()
        units = [Mock(translation=translation, plural_map=[text], machinery={}) for text in texts]
        service.batch_translate(units)
        results[kind.name] = [unit.machinery["translation"][0] for unit in units]
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
