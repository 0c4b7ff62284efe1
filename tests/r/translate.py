"""From the description of a script to its R source.

A script is described once, as a Python function of plain assignments and knnframe calls that
yields `name, value` for each result. Python runs it as it stands; here its syntax tree becomes R.
"""

import ast
import json

RENAMED = {"set_seed": "set.seed", "step_yeo_johnson": "step_YeoJohnson", "drop_nulls": "drop_na"}
RENAMED |= {"spec": "yardstick::spec", "knn": "class_knn", "train_control": "trainControl"}
CAMEL_CASE = ("train", "train_control")  # in their arguments
CONTROLS = {
    "tune_grid": "control_grid",
    "workflow_map": "control_grid",
    "fit_resamples": "control_resamples",
    "last_fit": "control_last_fit",
}
CONTROLLED = ("save_pred", "event_level")
TAKE_BARE_NAMES = ("desc", "select_by_one_std_err")


def to_r(source):
    """The R function for the source of one script."""
    [function] = ast.parse(source).body
    lines = "".join(f"  {_statement(node)}\n" for node in function.body)
    return f"function() {{\n{lines}}}"


def _statement(node):
    match node:
        case ast.Assign([ast.Name(name)], value):
            return f"{name} <- {_expression(value)}"
        case ast.Expr(ast.Constant(str(docstring))):
            return f"# {docstring}"
        case ast.Expr(ast.Yield(ast.Tuple([name, value]))):
            return f"record({_expression(name)}, {_expression(value)})"
    return _expression(node.value)


def _expression(node):
    match node:
        case ast.Constant(None):
            return "NULL"
        case ast.Constant(bool(value)):
            return str(value).upper()
        case ast.Constant(str(formula)) if "~" in formula:
            return formula
        case ast.Constant(value):
            return json.dumps(value)
        case ast.Name(name) | ast.Attribute(ast.Name("kf"), name):
            return RENAMED.get(name, name)
        case ast.Attribute(subject, name):
            return f"{_expression(subject)}${_camel_case(name)}"
        case ast.Subscript(subject, name):
            return f"{_expression(subject)}[[{_expression(name)}]]"
        case ast.UnaryOp(ast.USub(), value):
            return f"-{_expression(value)}"
        case ast.List(items) | ast.Tuple(items):
            return f"c({_joined(items)})"
        case ast.Dict():
            return f"list({_entries(node)})"
        case ast.Call(ast.Attribute(ast.Name("pl"), "DataFrame"), [columns]):
            return f"tibble({_entries(columns)})"
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("kf"), name)):
            return _call(name, node)
        case ast.Call(ast.Attribute(subject, name)):
            return f"{_expression(subject)} |> {_call(name, node)}"
    raise ValueError(f"There is no R for {ast.unparse(node)}")


def _call(name, node):
    arguments = [_expression(value) for value in node.args]
    if name in TAKE_BARE_NAMES:
        arguments = [text.strip('"') for text in arguments]
    control = []
    for keyword in node.keywords:
        text = _expression(keyword.value)
        if keyword.arg == "impute_with":
            text = f"imp_vars({_joined(keyword.value.elts)})"
        elif keyword.arg == "grid" and isinstance(keyword.value, ast.Dict):
            text = f"expand_grid({_entries(keyword.value)})"
        elif keyword.arg == "tune_grid":
            text = f"data.frame({_entries(keyword.value)})"
        elif keyword.arg == "summary_function":
            text = keyword.value.value
        elif keyword.arg == "lookback" and text == "NULL":
            text = "Inf"
        argument = _camel_case(keyword.arg) if name in CAMEL_CASE else keyword.arg
        is_control = name in CONTROLS and keyword.arg in CONTROLLED
        (control if is_control else arguments).append(f"{argument} = {text}")
    if name in ("grid_regular", "grid_random") and not node.args:
        arguments = [f"parameters(list({', '.join(arguments[:-1])}))", arguments[-1]]
    if control:
        arguments.append(f"control = {CONTROLS[name]}({', '.join(control)})")
    return f"{RENAMED.get(name, name)}({', '.join(arguments)})"


def _camel_case(name):
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))


def _joined(nodes):
    return ", ".join(map(_expression, nodes))


def _entries(node):
    pairs = zip(node.keys, node.values, strict=True)
    return ", ".join(f"{key.value} = {_expression(value)}" for key, value in pairs)
