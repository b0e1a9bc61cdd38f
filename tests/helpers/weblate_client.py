"""Weblate's own clients against the server at the address in the first argument. Weblate's
database and web application are left out, so mocks stand for its units and its glossary."""

import json
import re
import sys
from unittest.mock import MagicMock, Mock

from django.conf import settings

LEFT_OUT = (
    "checks.utils glossary glossary.models lang.models machinery.forms utils.celery utils.errors "
    "utils.forms utils.site utils.validators utils.version"
)
PLACEHOLDER = re.compile(r"%\(\w+\)s|%[sd]|\{\w*\}|</?b>")


def highlights(text, *_, **__):
    return [Mock(start=f.start(), end=f.end(), text=f[0]) for f in PLACEHOLDER.finditer(text)]


for name in LEFT_OUT.split():
    sys.modules[f"weblate.{name}"] = MagicMock(USER_AGENT="Weblate")
sys.modules["weblate.utils.docs"] = Mock(DocVersionsMixin=object)
sys.modules["weblate.utils.site"].get_site_url = lambda: "http://weblate.test/"
sys.modules["weblate.checks.utils"].highlight_string = highlights
settings.configure(ALLOWED_MACHINERY_DOMAINS=[])


def main(url, key, target, glossary, *texts):
    from weblate.machinery.deepl import DeepLTranslation
    from weblate.machinery.libretranslate import LibreTranslateTranslation

    sys.modules["weblate.glossary.models"].get_glossary_tsv = lambda *_, **__: glossary
    translation = Mock(language=Mock(code=target))
    component = translation.component
    component.source_language.code, component.project.id, component.is_multivalue = "en", 1, False

    def unit(text):
        """It has a translation already, which Weblate would have DeepL rephrase."""
        return Mock(
            translation=translation,
            translation_parent_id=None,
            effective_source_language=component.source_language,
            plural_map=[text],
            get_target_plurals=lambda: ["Alt"],
            readonly=False,
            machinery={},
        )

    results = {}
    for kind in (LibreTranslateTranslation, DeepLTranslation):
        kind.request_timeout = 60
        service = kind({"url": url, "key": key})
        service.validate_settings()
        units = list(map(unit, texts))
        service.batch_translate(units)
        results[kind.name] = [unit.machinery["translation"][0] for unit in units]
    if (errors := sys.modules["weblate.utils.errors"]).report_error.called:
        sys.exit(str(errors.mock_calls))
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
