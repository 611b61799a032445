"""An environment whose `instance` draws the whole task."""

from dataclasses import fields, replace
from typing import Any

from bmdp_gym.arguments import flag, one_of
from bmdp_gym.emissions import Emission
from bmdp_gym.emissions.named import UnknownOption, is_latent
from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.outline import outline_then_task
from bmdp_gym.procedural.latent import TaskRecipe
from bmdp_gym.procedural.rich import RichRecipe
from bmdp_gym.procedural.vectors import Recipe

RECIPES: dict[str, Any] = {"BMDP-Procedural-v0": Recipe, "BMDP-ProceduralRich-v0": RichRecipe}


class ProceduralEnv(BlockMDPEnv):
    """What `gym.make` builds for a procedural id. Its `recipe` holds the factors that were drawn.

    Args:
        preset: the id.
        instance: draws the recipe.
        horizon, observe_level: replace those of the recipe, unless None.
        emission: replaces the whole drawn observation, distractors included; "latent" gives the skyline.
        **options: a factor of the recipe to replace, or an option of `BlockMDPEnv`.

    Raises:
        TypeError: an option is unknown.
        ValueError: a value is out of range.
    """

    def __init__(
        self,
        preset: str,
        *,
        instance: int = 0,
        horizon: int | None = None,
        observe_level: bool | None = None,
        emission: Emission | str | None = None,
        **options: Any,
    ) -> None:
        recipe = RECIPES[one_of("preset", preset, RECIPES)].draw(instance)
        is_skyline = is_latent(emission)
        factors = [each.name for each in fields(recipe if emission is None or is_skyline else TaskRecipe)]
        changes = {name: options.pop(name) for name in factors if name in options}
        if horizon is not None:
            changes["horizon"] = horizon
        if observe_level is not None or is_skyline:
            changes["observe_level"] = observe_level is not None and flag("observe_level", observe_level)
        self.recipe = recipe = replace(recipe, **changes)
        if emission is not None:
            options["observe_level"] = recipe.observe_level
        try:
            for mdp in outline_then_task(lambda steps: replace(recipe, horizon=steps).mdp(), recipe.horizon):
                shown = recipe.emission(mdp, instance) if emission is None else emission
                super().__init__(mdp, shown, instance=instance, **options)
        except UnknownOption as error:
            raise TypeError(f"{error}; {preset} takes {', '.join(factors)}, emission, render_mode") from None
