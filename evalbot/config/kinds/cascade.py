"""The keys of a `stages` judge, which is a cascade."""

from typing import Annotated

from pydantic import Field

from evalbot.config.judge import JudgeConfig, StageConfig
from evalbot.config.values import shorthand

_Stage = Annotated[StageConfig, shorthand("judge", str)]


class CascadeConfig(JudgeConfig):
    kind = "stages"
    asks_model = True

    stages: Annotated[tuple[_Stage, ...], Field(min_length=2)]
    """A cascade of `prompt` judges, cheapest first."""

    @property
    def cascade_stages(self) -> tuple[StageConfig, ...]:
        return self.stages
