// The picture, on which a box is dragged. Boxes are in shares of the first image, also when a zoom is on show.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A press that moves no further, in pixels of the screen, is a click. */
const SLIP = 10;

class Stage {
  region = WHOLE;
  onBox = () => {};

  constructor(element) {
    Object.assign(this, { element, image: h("img", { alt: "The puzzle" }) });
    this.clear(false);
    element.onpointerdown = (event) => this.startDrag(event);
    element.onkeydown = (event) => this.nudge(event);
  }

  /** Start on a new puzzle. `forTools` says whether a tool takes a box that is dragged here. */
  clear(forTools) {
    Object.assign(this, { forTools, box: null, holder: null, marks: new Map(), taps: [] });
  }

  /** How the dragged box is drawn: as a part of the answer, or as a region for tools. Null if none can be dragged. */
  get boxKind() {
    return this.holder ? "first" : this.forTools ? "region" : null;
  }

  /** Show a box for `owner`, in place of its last one. */
  mark(owner, box, kind = "first") {
    this.marks.set(owner, [box, kind]);
    this.draw();
  }

  /** Call `listener(x, y)` for each click on the picture, in shares of the first image. */
  onTap(listener) {
    this.taps.push(listener);
  }

  /** From here on, dragging changes `box` and calls `holder`. The box of the holder before stays in sight. */
  hold(holder, box) {
    if (this.holder) this.marks.set(this.holder, [this.box, "second"]);
    Object.assign(this, { holder, box });
    this.mark(holder, null);
  }

  get still() {
    return this.element.classList.contains("still");
  }

  show(uri, region = WHOLE) {
    this.image.src = uri;
    this.region = region;
    this.draw();
  }

  draw() {
    const boxes = [...this.marks.values(), [!this.still && this.box, this.boxKind]].filter(([box]) => box);
    fill(this.element, this.image, boxes.map(([box, kind]) => boxOn(box, kind, this.region)));
    this.element.classList.toggle("boxing", Boolean(this.boxKind));
    this.element.classList.toggle("tapping", this.taps.length > 0);
  }

  setBox(box) {
    this.box = box;
    this.draw();
    this.holder?.();
    this.onBox();
  }

  pointOf(event) {
    const frame = this.element.getBoundingClientRect();
    const [left, top, right, bottom] = this.region;
    const across = clamp((event.clientX - frame.left) / frame.width);
    const down = clamp((event.clientY - frame.top) / frame.height);
    return [left + across * (right - left), top + down * (bottom - top)];
  }

  startDrag(press) {
    if (this.still || press.button) return;
    const { element, box: before } = this;
    const [x0, y0] = this.pointOf(press);
    const slip = SLIP / visualViewport.scale;
    const isDrag = (event) => this.boxKind && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > slip;
    element.setPointerCapture(press.pointerId);
    element.onpointermove = (event) => {
      if (!isDrag(event)) return this.setBox(before);
      const [x, y] = this.pointOf(event);
      this.setBox([Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)]);
    };
    element.onpointerup = element.onpointercancel = (event) => {
      element.onpointermove = element.onpointerup = element.onpointercancel = null;
      if (event.type === "pointercancel") this.setBox(before);
      else if (isDrag(event)) return;
      else if (!this.taps.length) this.setBox(null);
      else this.taps.forEach((listener) => listener(x0, y0));
    };
  }

  nudge(event) {
    const move = ARROWS[event.key];
    if (event.key === "Escape" && !this.still) this.setBox(null);
    if (!move || this.still || !this.boxKind) return;
    event.preventDefault();
    const [left, top, right, bottom] = this.region;
    const step = (right - left) / 100;
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    const [x1, y1, x2, y2] = this.box ?? [x - 5 * step, y - 5 * step, x + 5 * step, y + 5 * step];
    const [dx, dy] = move.map((sign) => sign * step);
    if (event.shiftKey) return this.setBox([x1, y1, clamp(x2 + dx, x1 + step), clamp(y2 + dy, y1 + step)]);
    const [across, down] = [clamp(dx, -x1, 1 - x2), clamp(dy, -y1, 1 - y2)];
    this.setBox([x1 + across, y1 + down, x2 + across, y2 + down]);
  }
}

/** A box in the environment's coordinates; null if there is none, or it has no area. */
function inUnits(box) {
  const sides = box?.map((share, side) => Math.round(share * data.extent[side % 2]));
  return sides && sides[0] < sides[2] && sides[1] < sides[3] ? sides : null;
}

function clamp(value, low = 0, high = 1) {
  return Math.min(Math.max(value, low), high);
}
