"""The official generator's names for our layouts, attributes and rules."""

STRUCTURES = {
    "singleton_center": ("Singleton", (("Grid", "Center_Single"),)),
    "grid_2x2": ("Singleton", (("Grid", "Distribute_Four"),)),
    "grid_3x3": ("Singleton", (("Grid", "Distribute_Nine"),)),
    "left_right": ("Left_Right", (("Left", "Left_Center_Single"), ("Right", "Right_Center_Single"))),
    "up_down": ("Up_Down", (("Up", "Up_Center_Single"), ("Down", "Down_Center_Single"))),
    "out_in": ("Out_In", (("Out", "Out_Center_Single"), ("In", "In_Center_Single"))),
    "out_in_grid": ("Out_In", (("Out", "Out_Center_Single"), ("In", "In_Distribute_Four"))),
}
"""For each layout: the name of its Struct, and of each Component with its Layout."""

LAYOUT_OF_NAMES = {tuple(name for _, name in parts): layout for layout, (_, parts) in STRUCTURES.items()}

ATTRIBUTE_NAMES = {"number": "Number", "position": "Position", "shape": "Type", "size": "Size", "color": "Color"}
CONSTANT_ARRANGEMENT = "Number/Position"
ATTRIBUTE_OF_NAME = {name: ours for ours, name in ATTRIBUTE_NAMES.items()} | {CONSTANT_ARRANGEMENT: "position"}
