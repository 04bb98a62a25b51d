// The histogram shows the values in sight, and edits the grey window of the stack on the stage.

import { byId, find, pointOf, setText } from "./dom.js";
import { color, drawKnob, drawLine, freshContext, oncePerFrame } from "./drawing.js";
import { sortedValues, usualRange } from "./greys.js";
import { roundLength, significant } from "./numbers.js";
import { shownStack, stageDrawn } from "./stage.js";

const BAR_PIXELS = 3;
const GRIP_PIXELS = 10;
/** The plot reaches beyond the values and the window by this share of their range. */
const MARGIN = 0.12;

const canvas = find("#histogram", HTMLCanvasElement);
const ENDS = /** @type {const} */ (["low", "high"]);
const fields = ENDS.map((end) => find(`#window-${end}`, HTMLInputElement));

/**
 * The values were taken from these pictures.
 * @type {import("./picture.js").Picture[]}
 */
let pictures = [];
let values = new Float32Array();
/** The plot spans this range, which stays fixed during a drag. */
let span = { low: 0, high: 1 };
/** @type {{ends: ("low" | "high")[], from: number, start: GreyWindow} | null} */
let drag = null;
/** The fields were last filled with this window. */
let filledWith = "";

const greys = () => shownStack().source.greys;
const xOf = (/** @type {number} */ value) => ((value - span.low) / (span.high - span.low)) * canvas.clientWidth;

/**
 * Takes a window unless it is empty or reversed.
 * @param {{low: number, high: number}} window
 */
function setWindow({ low, high }) {
  if (!(low < high)) return;
  Object.assign(greys(), { low, high, isSettled: true });
  shownStack().redraw();
}

function fillFields() {
  const { low, high } = greys();
  const step = roundLength((high - low) / 500);
  fields.forEach((field, i) => (field.value = significant(Math.round([low, high][i] / step) * step, 8)));
  filledWith = `${low} ${high}`;
}

function followStack() {
  const shown = shownStack().pictures;
  if (shown.length !== pictures.length || shown.some((picture, i) => picture !== pictures[i])) {
    pictures = shown;
    values = sortedValues(pictures);
  }
  const { low, high } = greys();
  if (filledWith !== `${low} ${high}`) fillFields();
  setText(byId("window-unit"), shownStack().source.valueUnit);
  if (drag) return;
  const usual = usualRange(values) ?? { low, high };
  const [least, most] = [Math.min(low, usual.low), Math.max(high, usual.high)];
  span = { low: least - MARGIN * (most - least), high: most + MARGIN * (most - least) };
}

/** The bars grow with the square root of their counts, so that air does not dwarf the object. */
function draw() {
  followStack();
  const context = freshContext(canvas);
  const height = canvas.clientHeight;
  const [left, right] = ENDS.map((end) => xOf(greys()[end]));
  const counts = new Uint32Array(Math.ceil(canvas.clientWidth / BAR_PIXELS));
  const barsPerValue = counts.length / (span.high - span.low);
  for (const value of values) counts[Math.floor((value - span.low) * barsPerValue)] += 1;
  const tallest = Math.max(1, ...counts);
  context.fillStyle = color("accent-wash");
  context.fillRect(left, 0, right - left, height);
  context.fillStyle = color("dim");
  counts.forEach((count, bar) => {
    context.fillRect(bar * BAR_PIXELS, height, BAR_PIXELS - 1, -Math.sqrt(count / tallest) * (height - 4));
  });
  for (const x of [left, right]) {
    drawLine(context, [[x, 0], [x, height]], "accent", 1.5);
    drawKnob(context, [x, height / 2], "accent", 5);
  }
}

/**
 * Returns the end of the window near x, or both ends if neither is near.
 * @param {number} x
 */
function endsAt(x) {
  const distances = ENDS.map((end) => Math.abs(xOf(greys()[end]) - x));
  const nearest = Math.min(...distances);
  return nearest <= GRIP_PIXELS ? [ENDS[distances.indexOf(nearest)]] : [...ENDS];
}

export function startHistogram() {
  const redraw = oncePerFrame(draw);
  stageDrawn.listen(redraw);
  byId("window-auto").addEventListener("click", () => shownStack().fitGreys());
  fields.forEach((field, i) => field.addEventListener("change", () => {
    const typed = field.value.trim() === "" ? NaN : Number(field.value);
    if (!Number.isFinite(typed)) return fillFields();
    // An end that is typed beyond the other end takes that along, so the ends can be typed in either order.
    const width = greys().high - greys().low;
    const window = { ...greys(), [ENDS[i]]: typed };
    return setWindow(window.low < window.high ? window : { low: typed - i * width, high: typed + (1 - i) * width });
  }));
  canvas.addEventListener("pointerdown", (event) => {
    const [from] = pointOf(event);
    drag = { ends: endsAt(from), from, start: { ...greys() } };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const [x] = pointOf(event);
    canvas.style.cursor = (drag?.ends ?? endsAt(x)).length === 1 ? "ew-resize" : "grab";
    if (!drag) return;
    const window = { ...drag.start };
    for (const end of drag.ends) window[end] += ((x - drag.from) / canvas.clientWidth) * (span.high - span.low);
    setWindow(window);
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
    redraw();
  });
}
