import pytest
from browsing import HOSTILE, PHONE, fits_the_window
from evaluations import lines

import avr_gym
from avr_agents.reports.gallery import image_uri
from avr_gym.families.raven import render_panel

pytestmark = pytest.mark.extras


def puzzle(env_id, index=0, **settings):
    env = avr_gym.make(env_id, split="test", **settings)
    env.reset(options={"index": index})
    return env.puzzle.to_dict()


def key(page, label):
    return page.get_by_label(label, exact=True)


def spot(page, x, y):
    page.wait_for_function("document.querySelector('#stage img')?.naturalWidth")
    page.locator("#stage").scroll_into_view_if_needed()
    frame = page.locator("#stage").bounding_box()
    return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]


def drag(page, x1, y1, x2, y2):
    page.mouse.move(*spot(page, x1, y1))
    page.mouse.down()
    page.mouse.move(*spot(page, x2, y2))
    page.mouse.up()


def verdict(page):
    page.click("#submit")
    return page.inner_text("#verdict:not([hidden]) .verdict")


def compose(page, panel):
    key(page, f"layout {panel['config_type']}").check()
    components = avr_gym.make("RavenFair-v0").task.form()[0].widget.options["layouts"][panel["config_type"]]
    for place, component in enumerate(components):
        editor, slots = page.locator(".component").nth(place), [slot["position"] for slot in component["slots"]]
        objects = [item for item in panel["objects"] if item["position"] in slots]
        for slot in slots if len(slots) > 1 else ():
            key(editor, f"slots {slot}").set_checked(slot in [item["position"] for item in objects])
        for item in objects:
            if len(objects) > 1:
                key(editor, f"edit {item['position']}").check()
            for name in (name for name in ("shape", "size", "color") if len(component[name]) > 1):
                key(editor, f"{name} {item[name]}").check()


def test_a_panel_is_composed_previewed_reflected_on_and_submitted(serve, visit, tmp_path):
    settings = {"layouts": ["out_in_grid"]}
    page = visit(serve("RavenFair-v0", settings, name=HOSTILE, episodes=2).url)
    panel = puzzle("RavenFair-v0", **settings)["answer"]
    picture = page.get_attribute("#stage img", "src")
    assert (page.locator("#fields :checked").count(), page.is_disabled("#submit")) == (0, True)
    compose(page, panel)
    drawn = image_uri(render_panel(panel | {"objects": [item | {"angle": 0} for item in panel["objects"]]}))
    page.wait_for_function("(uri) => document.querySelector('#preview').src === uri", arg=drawn)
    assert page.get_attribute("#stage img", "src") == picture
    page.click("#tool-reflect")
    page.get_by_text("Your draft is in the last cell").wait_for()
    assert page.get_attribute("#stage img", "src") != picture
    assert verdict(page) == "✓ Right"
    page.keyboard.press("Enter")
    key(page, "layout grid_2x2").check()
    assert verdict(page) == "✕ Wrong"
    assert all(part in page.inner_text("#verdict") for part in ("Wrong in: layout", "Inner shape:"))
    assert page.inner_text("#score").endswith(HOSTILE)
    page.click("#next")
    assert "1 of 2 puzzles right" in page.inner_text("#finished:not([hidden])")
    assert [[step["action"] for step in line["steps"]] for line in lines(tmp_path / "run")] == [
        ["reflect", "submit"],
        ["submit"],
    ]


@pytest.mark.parametrize("settings", [{}, {"coordinates": "pixels"}])
def test_a_box_dragged_on_a_zoom_lands_on_the_item(serve, visit, tmp_path, settings):
    page = visit(serve("OddOneOut-v0", settings).url, PHONE, color_scheme="dark")
    truth = puzzle("OddOneOut-v0")
    x1, y1, x2, y2 = (side / 1000 for side in truth["bbox"])
    drag(page, max(x1 - 0.1, 0), max(y1 - 0.1, 0), min(x2 + 0.1, 1), min(y2 + 0.1, 1))
    page.click("#tool-zoom")
    page.get_by_text("Zoom on").wait_for()
    page.reload()
    page.get_by_text("Zoom on").wait_for()
    left, top, right, bottom = page.evaluate("stage.region")
    assert right - left < 0.5
    across, down = right - left, bottom - top
    drag(page, (x2 - left) / across, (y2 - top) / down, (x1 - left) / across, (y1 - top) / down)
    for feature in truth["features"]:
        key(page, f"feature {feature}").check()
    assert fits_the_window(page)
    assert verdict(page) == "✓ Right"
    assert lines(tmp_path / "run")[0]["metrics"]["iou"] > 0.85


def test_a_box_is_set_by_keyboard(serve, visit):
    page = visit(serve("OddOneOut-v0").url)
    for press in ("ArrowRight", "ArrowUp", "Shift+ArrowDown"):
        page.locator("#stage:has(img)").press(press)
    assert [key(page, name).input_value() for name in ("x1", "y1", "x2", "y2")] == ["460", "440", "560", "550"]
    key(page, "x2").fill("400")
    assert page.is_disabled("#tool-zoom")


@pytest.mark.parametrize("env_id", ["RavenFairChoice-v0", "RavenFairDiscrete-v0"])
def test_a_choice_is_picked_on_the_picture_or_by_its_digit(serve, visit, env_id):
    page, target = visit(serve(env_id).url), puzzle(env_id)["target"]
    page.mouse.click(*spot(page, (target % 4 + 0.5) / 4, 0.68 + target // 4 * 0.22))
    assert verdict(page) == "✓ Right"
    page.click("#next")
    page.get_by_text("Puzzle 2 of").wait_for()
    page.keyboard.type(f"{puzzle(env_id, 1)['target'] + 1}\n")
    assert page.inner_text("#verdict:not([hidden]) .verdict") == "✓ Right"


def test_a_discrete_scene_offers_no_more_than_a_policy_has(serve, visit, tmp_path):
    page = visit(serve("OddOneOutDiscrete-v0").url)
    drag(page, 0.1, 0.1, 0.4, 0.4)
    page.click("#tool-canny")
    page.get_by_text("Edges in [0, 0, 1000, 1000]").wait_for()
    x1, y1, x2, y2 = puzzle("OddOneOutDiscrete-v0")["bbox"]
    page.mouse.click(*spot(page, (x1 + x2) / 2000, (y1 + y2) / 2000))
    assert verdict(page) == "✓ Right"


def test_the_text_view_shows_no_picture_and_takes_typed_replies(serve, visit, tmp_path):
    page = visit(serve("RavenFair-v0", {"view": "text", "max_steps": 1}).url, PHONE)
    page.get_by_text("Row 3, column 3: ?").wait_for()
    assert (page.is_visible("#stage"), fits_the_window(page)) == (False, True)
    page.click("#typing summary")
    page.fill("textarea", HOSTILE)
    page.get_by_role("button", name="Send").click()
    assert page.inner_text("#verdict:not([hidden]) .verdict") == "Invalid format"
    assert lines(tmp_path / "run")[0]["steps"][0]["reply"] == HOSTILE


def rows_on(board):
    return "".join(board.locator("i").all_inner_texts())


def cell(board, place):
    board.scroll_into_view_if_needed()
    box = board.locator("i").nth(place).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_grid_is_sized_and_painted_by_mouse_and_by_keys(serve, visit):
    page = visit(serve("kinds_task:PaintTask").url)
    form, colors = page.locator("#answer"), puzzle("kinds_task:PaintTask")["colors"]
    board, row = form.locator(".board"), "".join(map(str, colors))
    key(form, "columns").fill("4")
    key(form, "colour 2").check()
    page.mouse.move(*cell(board, 0))
    page.mouse.down()
    page.mouse.move(*cell(board, 10))
    page.mouse.up()
    assert rows_on(board) == "200002000020"
    key(form, "colour 3").check()
    page.keyboard.down("Shift")
    page.mouse.click(*cell(board, 4))
    page.keyboard.up("Shift")
    page.keyboard.press("ArrowUp")
    page.keyboard.type("941114 ")
    assert rows_on(board) == "411144003320"
    key(form, "rows").fill("13")
    assert page.is_disabled("#submit")
    form.get_by_role("button", name="Copy the input").click()
    assert rows_on(board) == row
    key(form, "rows").fill("2")
    assert f"This is level {colors[0]}." in page.inner_text("#prompt")
    assert verdict(page) == "✓ Right"
    assert (page.locator("#verdict img").count(), f"{row}\n000" in page.inner_text("#verdict")) == (2, True)


def test_a_tasks_own_tools_get_inputs_and_share_their_calls(serve, visit):
    page = visit(serve("kinds_task:PaintTask").url, PHONE)
    tool = page.locator(".tool")
    tool.locator(".board").press("4")
    assert page.is_disabled("#tool-count")
    key(tool, "color").fill("0")
    page.click("#tool-count")
    page.get_by_text("There are 8.").wait_for()
    assert (page.inner_text("#tool-hint small"), fits_the_window(page)) == ("1 left", True)
    page.click("#tool-hint")
    page.get_by_text("It starts with").wait_for()
    assert [page.is_disabled(f"#tool-{name}") for name in ("count", "hint", "reflect")] == [True, True, False]


def test_every_shared_kind_is_entered(serve, visit):
    page = visit(serve("kinds_task:SurveyTask").url)
    page.mouse.click(*spot(page, 0.8, 0.5))
    drag(page, 0.1, 0.2, 0.3, 0.4)
    key(page.locator("[data-field=other]"), "x1").focus()
    drag(page, 0.5, 0.6, 0.7, 0.8)
    key(page, "label dark_red").check()
    key(page, "1 yes").focus()
    page.keyboard.type("yny")
    numbers = {"number": 0, "steps 1": -1, "steps 2": 0, "values Type": 7, "values Size": 120}
    for name, number in numbers.items():
        assert page.is_disabled("#submit")
        key(page, name).fill(str(number))
    assert (page.locator("#stage .box").count(), page.locator("[data-field=remark]").count()) == (3, 0)
    assert verdict(page) == "✓ Right"


def test_fields_of_no_kind_are_typed_whatever_their_names(serve, visit):
    page = visit(serve("kinds_task:PlainTask").url)
    for name, text in {"choice": "Option 3", "bbox": "0", "rules": "[1, 2"}.items():
        key(page, name).fill(text)
    key(page, "name right").check()
    key(page, "sure false").check()
    assert page.is_disabled("#submit")
    key(page, "rules").fill("[1, 2]")
    assert verdict(page) == "✓ Right"
