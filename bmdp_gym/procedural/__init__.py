"""Environments whose `instance` draws the whole task, for judging an agent on tasks that it has not met."""

from bmdp_gym.procedural.env import ProceduralEnv
from bmdp_gym.procedural.latent import TaskRecipe
from bmdp_gym.procedural.rich import PictureRecipe, RichRecipe, TextRecipe
from bmdp_gym.procedural.vectors import Recipe

__all__ = ["PictureRecipe", "ProceduralEnv", "Recipe", "RichRecipe", "TaskRecipe", "TextRecipe"]
