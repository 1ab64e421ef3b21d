import pickle

import pytest

import avr_gym
from avr_gym import DataError, UserError
from avr_gym.core.ids import bare_id
from avr_gym.families.odd_one_out import FEATURES

FITTED = [120, 70, 160, 110]
O3_HEADER = "image_name,num_distractors,target_type,orientation,color,focus,shape,size,location,pattern"


@pytest.mark.parametrize(
    "table",
    [
        'file_name,bbox,features\ncafé.png,"[120, 20, 160, 60]","color, size"\n',
        "\ufeffFile Name;BBox;Features;;\r\n\r\n;;;;\r\nCAFÉ.PNG;120,20,160,60;Size, Colour;;\r\n",
        'My scenes\n\nsep=,\nfeatures, file_name, bbox\n"color;size" , ./cafe\u0301.png, 120 20 160 60',
        "file_name\tx1\ty1\tx2\ty2\tfeatures\ncafé.png\t120,0\t20\t160.00\t6e1\tcolor+size\n",
    ],
)
def test_tables_as_spreadsheets_save_them(data, table):
    data.save("café.png")
    data.write("metadata.csv", table)
    assert data.labels() == data.labels("metadata.csv") == [(FITTED, "color+size")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.png,1 2 30 40,color", "gone.png is missing"),
        ("a.png,1 2 30 40,color", "listed twice"),
        ("../b.png,1 2 30 40,color", "inside the table's folder"),
        ("b.png,1,2,30,40,color", "more cells than the header"),
        ('b.png,"1 2 30 40,color\nc.png,1 2 30 40,color', "quotation mark"),
        ("b.png,1 2 30,color", "four plain numbers"),
        ("b.png,1 2 nan 40,color", "four plain numbers"),
        ("b.png,1.005 2 1.070 40,color", "thousands"),
        ("b.png,50 50 20 20,color", "not x, y, w, h"),
        ("b.png,0.1 0.2 0.5 0.6,color", "in pixels"),
        ("b.png,600 200 800 600,color", "not inside the upright 200x100"),
        ("b.png,,color", "has no bbox"),
        ("b.png,1 2 30 40,smell", "unknown feature 'smell'"),
        ("b.png,1 2 30 40", "no feature"),
    ],
)
def test_a_bad_row_is_named(data, row, cause):
    data.save("a.png")
    data.save("b.png")
    data.write("metadata.csv", f"file_name,bbox,features\na.png,1 2 30 40,color\n{row}\n")
    with pytest.raises(DataError, match=f"metadata.csv, line 3: .*{cause}"):
        data.puzzles()


def test_a_folder_with_no_table_or_with_two_is_refused(data):
    data.save("a.png")
    with pytest.raises(DataError, match=r"holds no metadata\.jsonl"):
        data.env()
    data.describe("a.png")
    data.write("metadata.csv", "")
    with pytest.raises(DataError, match="give the one you mean"):
        data.env()


def test_splits_come_from_the_column_then_the_folder_then_the_content(data):
    for shade in range(30):
        data.save(f"{shade}.png", data.picture(shade + 100))
        data.save(f"copy/{shade}.png", data.picture(shade + 100))
    data.describe(*(f"{folder}{shade}.png" for shade in reversed(range(30)) for folder in ("copy/", "")))
    with pytest.warns(UserWarning, match="left out 30"):
        catalog = data.env().catalog.with_copies()
    puzzles = [catalog.get(index)[1] for index in range(catalog.size)]
    assert [puzzle.id.split("/")[2][:2] for puzzle in puzzles[8:11]] == ["8.", "9.", "10"]
    splits = [puzzle.split for puzzle in puzzles]
    assert splits[:30] == splits[30:]
    assert len(set(splits)) > 1
    data.save("Validation/a.png")
    data.describe("Validation/a.png")
    assert data.puzzles()[0].split == "val"
    data.describe("Validation/a.png", split="Test")
    assert data.puzzles(split="test")[0].split == "test"


def test_an_id_follows_the_image_and_its_label(data):
    data.save("a.png")
    data.describe("a.png")
    env = pickle.loads(pickle.dumps(data.env()))
    puzzle_id = env.reset(seed=0)[1]["puzzle_id"]
    assert env.puzzle.to_dict()["id"] == bare_id(puzzle_id)
    assert avr_gym.score(puzzle_id, {"bbox": FITTED, "features": "color"}, source=data.root) == 1
    data.describe("a.png", features="size")
    with pytest.raises(DataError, match="content differs"):
        data.env().reset(options={"puzzle_id": puzzle_id})


@pytest.mark.parametrize("table", ["{}/image_properties.txt", "{}/images/image_properties.txt", "image_properties.txt"])
@pytest.mark.parametrize("delimiter", ",;")
def test_p3_with_its_table_in_any_place(data, table, delimiter):
    for folder in ("colors", "orientations", "sizes"):
        data.save(f"{folder}/images/one.png")
        data.mask(f"{folder}/targ_labels/one.png")
        path = data.root / table.format(folder)
        header = "" if path.exists() else "path,name,t_pos\n"
        with path.open("a") as file:
            file.write(f"{header}/old/P3/{folder}/images,one.png,12\n".replace(",", delimiter))
    assert data.labels() == [(FITTED, "color"), (FITTED, "orientation"), (FITTED, "size")]
    assert data.labels(exclude=["color", "size"]) == [(FITTED, "orientation")]
    with pytest.raises(UserError, match="generated scenes only"):
        data.env(difficulty=1)


def test_p3_in_a_renamed_folder_is_labelled_by_its_columns(data):
    data.save("images/one.png")
    data.mask("targ_images/one.png")
    data.write("image_properties.txt", "name;t_ori;d_ori;t_color;d_color;t_height;d_height\none;30;0;1,2,3;1,2,3;75;75")
    assert data.labels() == [(FITTED, "orientation")]


def test_o3_with_jpeg_masks_and_all_seven_features(data):
    data.save("images/cup.jpg")
    data.mask("targ_labels/cup.jpg")
    data.write("image_properties.csv", f"{O3_HEADER}\ncup.jpg,4,cup,0,1,0,TRUE,0,0,0\n")
    assert data.labels() == [(FITTED, "color+shape")]
    assert data.puzzles()[0].vocabulary == FEATURES
    assert data.puzzles(env_id="OddOneOutDiscrete-v0")[0].cell == 3 * 7 + 4
    data.save("targ_labels/cup.jpg", data.picture(0, 100))
    with pytest.raises(DataError, match="the mask is empty"):
        data.puzzles()
    data.save("targ_labels/cup.jpg", data.picture(0, 255).rotate(90, expand=True))
    with pytest.raises(DataError, match="the mask is 100x200"):
        data.puzzles()
    (data.root / "targ_labels/cup.jpg").unlink()
    with pytest.raises(DataError, match=r"line 2: the mask of 'cup\.jpg' is missing"):
        data.env()
    data.write("image_properties.csv", f"{O3_HEADER}\ncup.jpg,4,cup,0,2,0,1,0,0,0\n")
    with pytest.raises(DataError, match="line 2: color must be 0 or 1"):
        data.env()


def test_the_real_p3_mask_gives_the_known_box(data, reference):
    for folder in ("images", "targ_images"):
        (data.root / "colors").mkdir(exist_ok=True)
        (data.root / "colors" / folder).symlink_to(reference / "data/p3" / folder)
    data.write("colors/image_properties.txt", "path;name\nimages;image_circle_90_20_36_16.png")
    env = avr_gym.make("OddOneOut-v0", source=data.root, image_size=1024, coordinates="pixels")
    env.reset(seed=0)
    assert env.task.solution(env.puzzle) == {"bbox": [753, 626, 828, 700], "features": ["color"]}


def test_a_long_cell(data):
    data.save("a.png")
    data.write("metadata.csv", f'file_name,bbox,features,note\na.png,120 20 160 60,color,"{"x" * 200_000}"\n')
    assert data.labels() == [(FITTED, "color")]
