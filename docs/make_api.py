"""Write docs/api.md from the public docstrings: python docs/make_api.py"""

import inspect
import re
from pathlib import Path

import lagloop as ll


def markdown(docstring):
    """Turn numpydoc sections into lists. The examples stay in `help`."""
    text = re.sub(r"\n+Examples\n-+\n.*", "", docstring, flags=re.DOTALL)
    text = re.sub(r"^(\w+)\n-{3,}\n", r"*\1*\n\n", text, flags=re.MULTILINE)
    entry = r"^(\S.*)\n((?:    .*(?:\n|$))+)"
    return re.sub(
        entry, lambda found: f"- `{found[1]}`: {' '.join(found[2].split())}\n", text, flags=re.MULTILINE
    ).strip()


def describe(name, value, level):
    if (
        isinstance(value, property)
        or not callable(value)
        or (inspect.isclass(value) and "Attributes" in value.__doc__)
        or name.endswith("Error")
    ):
        heading = name
    else:
        parameters = [
            one.replace(annotation=one.empty)
            for one in inspect.signature(value).parameters.values()
            if one.name != "self"
        ]
        heading = name + str(inspect.Signature(parameters))
    yield (
        f"{'#' * level} {name}\n\n" + (f"`{heading}`\n\n" if heading != name else "") + markdown(inspect.getdoc(value))
    )
    for part, member in vars(value).items() if inspect.isclass(value) else ():
        if (
            not part.startswith("_")
            and (inspect.isfunction(member) or inspect.isdatadescriptor(member) or hasattr(member, "func"))
            and member.__doc__
        ):
            yield from describe(f"{name}.{part}", member, level + 1)


def reference():
    sections = [
        "# API reference\n\nMade from the docstrings, which `help()` shows "
        "with examples. For commands, see `lagloop --help`."
    ]
    topics = {}
    for module, prefix in ((ll, ""), (ll.theory, "theory."), (ll.plot, "plot."), (ll.papers, "papers.")):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                topics.setdefault(value.__module__.split(".")[1], []).extend(describe(prefix + name, value, 3))
    titles = {
        "forecasting": "Forecasting",
        "io": "Files",
        "report": "Report",
        "network": "Networks",
        "dynamics": "Running and measuring",
        "theory": "Theory",
        "designing": "Design",
        "adapters": "Importing",
        "learning": "Learning",
        "sweeps": "Sweeps",
        "studies": "Ready-made studies",
        "plot": "Pictures",
        "papers": "The papers",
        "support": "Errors",
    }
    for topic in sorted(topics, key=list(titles).index):
        sections += [f"## {titles[topic]}", *topics[topic]]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
