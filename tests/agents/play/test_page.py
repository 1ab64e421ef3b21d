import re

import pytest
from browsing import HOSTILE, PHONE, fits_the_window, wait_for_answers
from entering import enter_panel
from evaluations import lines
from hands import Mouse
from participants import CHOICE, write_study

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


def test_a_panel_is_composed_previewed_reflected_on_and_submitted(serve, visit, tmp_path):
    settings = {"layouts": ["out_in_grid"]}
    page = visit(serve("RavenFair-v0", settings, name=HOSTILE, episodes=2).url)
    panel = puzzle("RavenFair-v0", **settings)["answer"]
    picture = page.get_attribute("#stage img", "src")
    assert (page.locator("#fields :checked").count(), page.is_disabled("#submit")) == (0, True)
    enter_panel(Mouse(page), panel, page.evaluate("state.form[0]"), None)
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
    assert all(part in page.inner_text("#verdict") for part in ("not laid out like the others", "Inner shape:"))
    assert page.inner_text("#score").endswith(HOSTILE)
    page.click("#next")
    assert "1 of 2 puzzles right" in page.inner_text("#sheet:not([hidden])")
    assert page.inner_text("#score").startswith("Finished ·")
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


def test_a_choice_is_picked_on_the_picture_or_by_its_digit_and_known_rules_stay_closed(serve, visit):
    page, target = visit(serve(CHOICE).url), puzzle(CHOICE)["target"]
    page.locator("#rules li", has_text="distribute three").wait_for()
    page.mouse.click(*spot(page, (target % 4 + 0.5) / 4, 0.68 + target // 4 * 0.22))
    assert verdict(page) == "✓ Right"
    page.click("#next")
    page.get_by_text("Puzzle 2 of").wait_for()
    assert not page.is_visible("#rules div")
    page.keyboard.type(f"{puzzle(CHOICE, 1)['target'] + 1}\n")
    assert page.inner_text("#verdict:not([hidden]) .verdict") == "✓ Right"


def test_a_discrete_scene_offers_no_more_than_a_policy_has(serve, visit, tmp_path):
    page = visit(serve("OddOneOutDiscrete-v0").url)
    drag(page, 0.1, 0.1, 0.4, 0.4)
    page.click("#tool-canny")
    page.get_by_text("Edges in the whole picture").wait_for()
    x1, y1, x2, y2 = puzzle("OddOneOutDiscrete-v0")["bbox"]
    page.mouse.click(*spot(page, (x1 + x2) / 2000, (y1 + y2) / 2000))
    assert verdict(page) == "✓ Right"


def test_the_text_view_shows_no_picture_and_takes_typed_replies(serve, visit, tmp_path):
    page = visit(serve("RavenFair-v0", {"view": "text", "max_steps": 1}).url, PHONE)
    page.get_by_text("Row 3, column 3: ?").wait_for()
    assert (page.is_visible("#stage"), page.is_visible("#enlarge"), fits_the_window(page)) == (False, False, True)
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
    key(form, "brush Fill").check()
    page.mouse.click(*cell(board, 1))
    assert rows_on(board) == "444444003320"
    key(form, "rows").fill("13")
    assert page.is_disabled("#submit")
    form.get_by_role("button", name="Copy the input").click()
    assert rows_on(board) == row
    key(form, "rows").fill("2")
    assert f"This is level {colors[0]}." in page.inner_text("#rules")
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


def steps_taken(server):
    return [step.action for step in server.game.run.session.episode.steps]


def zoom(page, left):
    drag(page, 0.2, 0.2, 0.6, 0.6)
    page.click("#tool-zoom")
    page.locator("#tool-zoom", has_text=f"{left} left").wait_for()


def test_an_episode_goes_on_after_a_restart_and_the_open_page_can_answer(serve, visit, tmp_path):
    server = serve(CHOICE)
    page = visit(server.url)
    zoom(page, 1)
    zoom(page, 0)
    wait_for_answers(page)
    serve(CHOICE, port=server.server_port)
    page.reload()
    page.locator("#tool-zoom:disabled", has_text="0 left").wait_for()
    wait_for_answers(page)
    serve(CHOICE, port=server.server_port)
    page.keyboard.type("1\n")
    page.wait_for_selector("#next")
    assert [step["action"] for step in lines(tmp_path / "run")[0]["steps"]] == ["zoom", "zoom", "submit"]


def test_a_double_click_is_one_call_however_slow_it_is(serve, visit):
    server = serve(CHOICE, {"tools": {"canny": 5}})
    page = visit(server.url)
    page.dblclick("#tool-canny")
    page.locator("#tool-canny", has_text="4 left").wait_for()
    # Here the server has answered the first click before the second comes.
    page.hover("#tool-canny")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.type("1\n")
    page.wait_for_selector("#next")
    assert steps_taken(server) == ["canny", "submit"]


def test_another_tab_is_told_that_the_puzzle_is_over_and_sees_no_solution(serve, visit, tmp_path):
    url = serve(CHOICE).url
    answering, stale, behind = visit(url), visit(url), visit(url)
    key(answering, "choice 1").check()
    verdict(answering)
    key(stale, "choice 2").check()
    stale.click("#submit")
    assert "already over" in stale.inner_text("#stale:not([hidden])")
    stale.reload()
    stale.get_by_text("This puzzle is over").wait_for()
    assert not re.search("verdict|reference|right", stale.evaluate("JSON.stringify(state)"))
    answering.reload()
    answering.click("#verdict #next")
    answering.get_by_text("Puzzle 2 of").wait_for()
    key(behind, "choice 3").check()
    behind.click("#submit")
    assert "already over" in behind.inner_text("#stale:not([hidden])")
    assert (behind.locator("#fields :checked").count(), "Puzzle 2 of" in behind.inner_text("#score")) == (0, True)
    assert [line["answer"] for line in lines(tmp_path / "run")] == [{"choice": 1}]


def reloads_as_it_was(page):
    """Whether the answer and the tools' arguments, whole or not, are the same after a reload."""
    entered = "JSON.stringify([forms().map((one) => [one.value(), one.save()]), inUnits(stage.box)])"
    before = page.evaluate(entered)
    page.reload()
    page.wait_for_selector("#fields > *")
    return page.evaluate(entered) == before


def test_half_a_panel_outlasts_a_reload_but_not_its_puzzle_and_keys_do_not_submit_it(serve, visit):
    server = serve("RavenFair-v0")
    page = visit(server.url)
    for label in ("layout grid_3x3", "slots 4", "edit 4", "shape triangle"):
        key(page, label).check()
    key(page, "slots 1").focus()
    for press in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowUp", "Space", "Enter"):
        page.keyboard.press(press)
    key(page, "size 0.4").press("Enter")
    drag(page, 0.1, 0.1, 0.5, 0.5)
    assert reloads_as_it_was(page)
    objects = [(item["position"], item["shape"]) for item in page.evaluate("form.value().objects")]
    assert (objects, steps_taken(server)) == ([(0, "circle"), (4, "triangle"), (5, "circle")], [])
    assert key(page, "slots 5").is_checked()
    page.press("#submit", "Enter")
    page.click("#next")
    page.get_by_text("Puzzle 2 of").wait_for()
    page.reload()
    page.wait_for_selector("#submit:disabled")


@pytest.mark.parametrize("env_id", ["kinds_task:SurveyTask", "kinds_task:PaintTask", "Folding-v0", "LogicMatrix-v0"])
def test_a_draft_of_any_kind_outlasts_a_reload(serve, visit, env_id):
    page = visit(serve(env_id).url)
    spot(page, 0, 0)
    empty = page.evaluate("form.save()")
    page.evaluate("""() => {
        const keys = findAll("#table :is([type=radio], [type=checkbox], .opened button)");
        keys.forEach((one, place) => place % 3 || one.click());
        findAll("#table [type=number]").forEach((one, place) => {
            one.value = 2 + place;
            one.dispatchEvent(new Event("input"));
        });
    }""")
    for board in page.locator(".board[tabindex]").all():
        board.press("2")
    assert page.evaluate("form.save()") != empty
    assert reloads_as_it_was(page)


def test_a_built_scene_and_a_rule_made_of_menus_outlast_a_reload(serve, visit):
    page = visit(serve("Zendo-v0", {"difficulty": 0}).url)
    page.locator("[data-cell]:enabled").first.click()
    key(page, "1 kind").select_option(index=1)
    key(page, "1 of color").select_option(index=2)
    assert reloads_as_it_was(page)
    assert page.evaluate("Boolean(form.value() && tools[0].inputs.save()[0].length)")


def test_on_a_phone_a_box_follows_the_finger_and_a_fault_is_in_sight(serve, visit):
    page = visit(serve("RavenFair-v0").url, PHONE, has_touch=True, is_mobile=True)
    page.tap("#rules summary")
    assert "arrow keys" not in page.inner_text("#hint")
    page.tap("#enlarge")
    assert page.locator("#full-size img").bounding_box()["width"] == 480
    page.tap("#full-size button")
    (x, y), touch = spot(page, 0.3, 0.9), page.context.new_cdp_session(page)
    for first, sign in ((y, -1), (y - 200, 1)):
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
            point = {"x": x + 4 * step, "y": first + sign * 30 * step}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.wait_for_function("Math.abs(find('#stage .box')?.getBoundingClientRect().height - 150) < 3")
        assert page.evaluate("scrollY") == 0
    page.click("#typing summary")
    page.fill("textarea", "no idea")
    page.get_by_role("button", name="Send").click()
    page.wait_for_selector("#output.warn:not(:empty)")
    assert is_in_sight(page, "#output")
    page.route("**/act", lambda route: route.fulfill(json={"error": "The server cannot save"}))
    key(page, "layout grid_3x3").check()
    page.click("#submit")
    page.get_by_text("cannot save").wait_for()
    assert is_in_sight(page, "#problem")


def is_in_sight(page, selector):
    box = page.locator(selector).bounding_box()
    return 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


def test_a_click_on_an_item_that_is_out_of_line_picks_its_cell_even_if_it_slips(serve, visit):
    settings = {"features": ["location"], "difficulty": 0}
    for index in range(50):
        truth = puzzle("OddOneOutDiscrete-v0", index, **settings)
        x1, y1, x2, y2 = (side / 1000 for side in truth["bbox"])
        spots = [(x1 + (x2 - x1) * a, y1 + (y2 - y1) * b) for a in (0.25, 0.75) for b in (0.25, 0.75)]
        if astray := [(x, y) for x, y in spots if int(y * 7) * 7 + int(x * 7) != truth["cell"]]:
            break
    page = visit(serve("OddOneOutDiscrete-v0", settings, start=index).url)
    x, y = spot(page, *astray[0])
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 6, y + 5)
    page.mouse.up()
    assert verdict(page) == "✓ Right"


def test_a_click_that_slips_is_a_click_where_a_box_could_be_dragged(serve, visit):
    page = visit(serve(CHOICE).url)
    x, y = spot(page, 0.375, 0.68)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 6, y + 5)
    page.mouse.up()
    assert (key(page, "choice 2").is_checked(), page.is_disabled("#tool-zoom")) == (True, True)


def test_a_zooms_region_is_not_the_answers_box_and_a_wrong_box_is_told_plainly(serve, visit):
    page = visit(serve("OddOneOut-v0").url)
    key(page, "feature color").check()
    zoom(page, 1)
    assert (page.is_disabled("#submit"), key(page, "x1").input_value()) == (True, "")
    page.reload()
    page.wait_for_selector("#submit:disabled")
    drag(page, 0.01, 0.01, 0.05, 0.05)
    assert verdict(page) == "✕ Wrong"
    assert "Your box" in page.inner_text("#verdict")
    assert not re.search(r"IoU|bbox|#[0-9a-f]{6}|\[\d", page.inner_text("#verdict"))


def test_reflect_alone_is_offered_and_a_wrong_panel_is_told_plainly(serve, visit):
    page = visit(serve("RavenFair-v0", {"tools": "reflect", "layouts": ["grid_2x2"]}).url)
    key(page, "layout grid_2x2").check()
    assert "beside Submit" in page.inner_text("#tools:not([hidden])")
    page.click("#tool-reflect")
    page.locator("#views button", has_text="puzzle").click()
    assert verdict(page) == "✕ Wrong"
    assert "is wrong." in page.inner_text("#verdict")
    assert not re.search("distribute|progression|arithmetic|slot|constant", page.inner_text("#verdict .reasons"))


def test_a_participant_goes_through_a_whole_study(serve_study, visit, tmp_path):
    questions = [
        {"name": "sight", "text": HOSTILE, "choices": ["normal", HOSTILE], "required": True},
        {"name": "remark", "text": "Anything else?"},
    ]
    texts = dict.fromkeys(("consent", "title", "instructions"), HOSTILE) | {"completion": "Code {participant}"}
    path = write_study(tmp_path, episodes=2, questions=questions, **texts)
    server = serve_study(path)
    file, secret = server.study.file, server.study.file.secrets()["p002"]
    page, sent = visit(f"{server.url}#{secret}", PHONE), []
    page.on("request", lambda request: sent.append((request.url, request.all_headers().get("referer"))))
    assert (page.inner_text("#sheet .text"), page.inner_text("h1"), fits_the_window(page)) == (HOSTILE, HOSTILE, True)
    page.keyboard.press("Enter")
    page.click("#decline")
    page.get_by_text("Nothing about you has been stored").wait_for()
    assert (file.enrolment("p002"), list(file.out.glob("p*")), page.evaluate("sessionStorage.length")) == (None, [], 0)
    page.get_by_text("Back to the consent text").click()
    page.click("#agree")
    page.get_by_role("radio", name=HOSTILE).check()
    page.click("#continue")
    page.click("#practise")
    key(page, "choice 1").check()
    assert (verdict(page) in ("✓ Right", "✕ Wrong"), page.inner_text("#score")) == (True, "Practice 1 of 1")
    page.click("#next")
    page.click("#start")
    for number in (1, 2):
        page.get_by_text(f"Puzzle {number} of 2").wait_for()
        page.keyboard.type(str(number + 3))
        wait_for_answers(page)
        serve_study(path, server.server_port)
        page.reload()
        page.click("#submit")
        page.get_by_text("Your answer is saved").wait_for()
        page.keyboard.press("Enter")
    page.get_by_text("Code p002").wait_for()
    assert [line["answer"]["choice"] for line in lines(file.out / "p002")] == [4, 5]
    assert file.enrolment("p002")["answers"] == {"sight": HOSTILE, "remark": None}
    assert not any(secret in url or referer for url, referer in sent)
