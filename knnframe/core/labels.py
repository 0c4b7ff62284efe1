"""Numbered labels, as R gives them to folds and components."""


def numbered(prefix: str, count: int) -> list[str]:
    """Fold1 to Fold5, or Fold01 to Fold10."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
