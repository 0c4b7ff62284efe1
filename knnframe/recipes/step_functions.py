"""Each step as a function. They come from `Recipe`, so that type checkers see one returned."""

from knnframe.core.function_forms import function_form
from knnframe.recipes.recipe import Recipe

step_center = function_form(Recipe.step_center, "recipe", "a recipe")
step_corr = function_form(Recipe.step_corr, "recipe", "a recipe")
step_downsample = function_form(Recipe.step_downsample, "recipe", "a recipe")
step_dummy = function_form(Recipe.step_dummy, "recipe", "a recipe")
step_impute_knn = function_form(Recipe.step_impute_knn, "recipe", "a recipe")
step_impute_linear = function_form(Recipe.step_impute_linear, "recipe", "a recipe")
step_impute_mean = function_form(Recipe.step_impute_mean, "recipe", "a recipe")
step_impute_median = function_form(Recipe.step_impute_median, "recipe", "a recipe")
step_impute_mode = function_form(Recipe.step_impute_mode, "recipe", "a recipe")
step_interact = function_form(Recipe.step_interact, "recipe", "a recipe")
step_log = function_form(Recipe.step_log, "recipe", "a recipe")
step_naomit = function_form(Recipe.step_naomit, "recipe", "a recipe")
step_normalize = function_form(Recipe.step_normalize, "recipe", "a recipe")
step_novel = function_form(Recipe.step_novel, "recipe", "a recipe")
step_nzv = function_form(Recipe.step_nzv, "recipe", "a recipe")
step_other = function_form(Recipe.step_other, "recipe", "a recipe")
step_pca = function_form(Recipe.step_pca, "recipe", "a recipe")
step_range = function_form(Recipe.step_range, "recipe", "a recipe")
step_rm = function_form(Recipe.step_rm, "recipe", "a recipe")
step_scale = function_form(Recipe.step_scale, "recipe", "a recipe")
step_unknown = function_form(Recipe.step_unknown, "recipe", "a recipe")
step_upsample = function_form(Recipe.step_upsample, "recipe", "a recipe")
step_yeo_johnson = function_form(Recipe.step_yeo_johnson, "recipe", "a recipe")
step_zv = function_form(Recipe.step_zv, "recipe", "a recipe")
