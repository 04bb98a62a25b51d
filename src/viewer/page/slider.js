import { make } from "./dom.js";

/**
 * A flag has a slider if it is listed here. Its slider spans either fixed limits, or a reach on both sides of the
 * value, which is centered anew whenever the value comes to an end.
 * @type {Record<string, {step: number, reach?: number, limits?: number[]} | undefined>}
 */
const RANGES = {
  "--center-column": { step: 0.05, reach: 12 },
  "--center-row": { step: 0.5, reach: 50 },
  "--roll": { step: 0.01, reach: 2 },
  "--start-angle": { step: 0.5, reach: 90 },
  "--detector-yaw": { step: 0.05, reach: 5 },
  "--detector-tilt": { step: 0.05, reach: 5 },
  "--cutoff": { step: 0.01, limits: [0.05, 1] },
};

/**
 * Returns the slider of a flag, or null if it has none.
 * @param {string} flag @param {(text: string) => void} onSlide
 */
export function sliderFor(flag, onSlide) {
  const range = RANGES[flag];
  if (!range) return null;
  const { step, reach = 0, limits } = range;
  const element = make("input", { type: "range", step: String(step), min: "0", max: "0", "aria-label": flag });
  let isHeld = false;
  /**
   * Moves the slider to a value, unless the pointer holds it.
   * @param {number} value
   */
  function show(value) {
    if (isHeld || !Number.isFinite(value)) return;
    if (value <= Number(element.min) || value >= Number(element.max)) {
      const [min, max] = limits ?? [Math.round(value) - reach, Math.round(value) + reach];
      Object.assign(element, { min, max });
    }
    element.valueAsNumber = value;
  }
  element.addEventListener("input", () => onSlide(element.value));
  element.addEventListener("pointerdown", () => (isHeld = true));
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, () => {
      isHeld = false;
      show(element.valueAsNumber);
    });
  }
  return { element, show };
}
