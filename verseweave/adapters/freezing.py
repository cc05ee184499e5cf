"""The setting `freeze`, which excludes named parts of a trained model from optimisation."""

import re
from typing import Any

from verseweave.adapters.engine import EngineError
from verseweave.adapters.settings import EngineSettings


def select_frozen_parameters(model: Any, settings: EngineSettings) -> set[Any]:
    """Return the parameters to freeze. A tied one is frozen if any part that uses it is named."""
    parameters, frozen_parameters = dict(model.named_parameters(remove_duplicate=False)), set()
    for pattern in settings.parse_freeze_patterns():
        if not (matches := {parameters[name] for name in parameters if re.search(pattern, name)}):
            raise EngineError(f"This model lacks a part that freeze names: {settings.freeze}.")
        frozen_parameters |= matches
    if not any(parameter.requires_grad for parameter in {*parameters.values()} - frozen_parameters):
        raise EngineError(f"With freeze={settings.freeze}, nothing is left to train.")
    return frozen_parameters
