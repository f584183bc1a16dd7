"""Every parser by name. The fuzzer and the mutation tests share these."""

from fuzz.models import MODELS
from fuzz.tables import TABLES

TARGETS = {**MODELS, **TABLES}
