"""English or Chinese for what the learner reads. What the model reads is always English.

The English sentence is the key, and the files in `zh/` map it to Chinese. No lesson teaches it.
"""

import json
from pathlib import Path

_translations: dict[str, str] = {}


def language(code: str) -> None:
    """Set the language of the inspector, diagnoses, hints and reports: "en" or "zh"."""
    if code not in ("en", "zh"):
        raise ValueError(f'There is no language {code!r}. Use "en" or "zh".')
    _translations.clear()
    if code == "zh":
        for catalog in sorted(Path(__file__).with_name("zh").glob("*.json")):
            _translations.update(json.loads(catalog.read_bytes()))


def say(sentence: str, /, **values: object) -> str:
    """The sentence in the chosen language, with its `{fields}` filled in."""
    return _translations.get(sentence, sentence).format(**values)
