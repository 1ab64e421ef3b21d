"""Which tests one xdist worker runs together, and in what order the workers take them.

A worker pays once for a large import, a browser or a family's tables, so tests that need the same one stay together.
The longest work goes first, so that the workers end at about the same time.
"""

import pytest

APART = "test_envs.py"
"""A long file whose tests share nothing."""

GROUPS = {
    "warm": ("training/test_qwen.py", "test_docs.py", "test_example_family.py", "test_walkthroughs.py", "test_warm.py"),
    "torch": (
        "training/",
        "agents/backends/test_chat_templates.py",
        "agents/backends/test_local.py",
        "test_api_docs.py",
    ),
    "play": ("agents/play/",),
    "services": ("agents/backends/", "agents/evaluation/", "agents/llm/"),
    "website": ("test_website.py",),
    "reports": ("agents/reports/",),
    "replies": ("replies/",),
    "every_level": ("families/test_golden.py", "test_describing.py"),
    "scale_out": ("test_scale_out.py",),
}
"""How the ids of each group's tests begin, below tests/. A test joins the first that fits, unless it has a mark."""


def group_of(item):
    """Outside `GROUPS`, it is a family's folder or else the file."""
    if mark := item.get_closest_marker("xdist_group"):
        return mark.args[0]
    name = item.nodeid.removeprefix("tests/")
    if name.startswith(APART):
        return None
    parts = name.partition("::")[0].split("/")
    own = parts[1] if parts[0] == "families" else "/".join(parts)
    return next((group for group, beginnings in GROUPS.items() if name.startswith(beginnings)), own)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return
    groups = {item: group_of(item) for item in items}
    for item, group in groups.items():
        if group and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(group))
    ranks = {group: rank for rank, group in enumerate([*GROUPS, None])}
    items.sort(key=lambda item: ranks.get(groups[item], len(ranks) + ("families/" not in item.nodeid)))


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, which works while another waits for a server, a timeout or a cluster."""
    return (yield) + 1
