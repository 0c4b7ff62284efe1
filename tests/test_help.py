"""`help` shows signatures that can be read."""

import inspect

import knnframe as kf


def public_functions():
    for name in kf.__all__:
        value = getattr(kf, name)
        members = inspect.getmembers(value) if inspect.isclass(value) else [(name, value)]
        for member, function in members:
            is_ours = inspect.isfunction(function) and function.__module__.startswith("knnframe")
            if is_ours and not member.startswith("_"):
                yield function


def test_long_type_aliases_keep_their_names():
    """A module that fails needs `from __future__ import annotations`."""
    spelled_out = {
        inspect.unwrap(function).__module__
        for function in public_functions()
        for annotation in inspect.get_annotations(function).values()
        if not isinstance(annotation, str) and len(inspect.formatannotation(annotation)) > 80
    }
    assert not spelled_out
    assert "data: 'FrameLike'" in str(inspect.signature(kf.train))
