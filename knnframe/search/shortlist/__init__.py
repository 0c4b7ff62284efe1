"""The ways of listing candidates, which `method_choice.py` chooses among.

`full_scan.py` and `leaf_pruning.py` share three words, which `sketch.py` derives. A pair's *score*
is its rough squared distance. A query's *limit* is a score that none of its true neighbours
exceeds. Its *slack* is what the limit allows for rounding.

`lower_bound.py` scores pairs through one of the maps in `embeddings.py`, and takes its limits from
exact distances. `bound_trial.py` says where that pays.

`kd_tree.py` asks SciPy, and `exhaustive.py` measures every pair. The two `gower_` files serve
`search/gower.py` alone.
"""
