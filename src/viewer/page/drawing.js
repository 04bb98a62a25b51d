// These functions draw on canvases, in CSS pixels and in the colors of the style sheet.

const style = getComputedStyle(document.documentElement);

/**
 * Returns the value of one of the style sheet's custom properties.
 * @param {string} name
 */
export const color = (name) => style.getPropertyValue(`--${name}`);

/**
 * Clears a canvas, matches it to the screen's pixels, and returns its context.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${style.fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/**
 * Returns a function that runs the drawing once before the next frame.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

/**
 * Draws a line through the points. It has a gap at each point that is not finite.
 * @param {CanvasRenderingContext2D} context @param {number[][]} points @param {string} colorName
 */
export function drawLine(context, points, colorName, width = 1) {
  context.beginPath();
  let isDown = false;
  for (const [x, y] of points) {
    if (isDown) context.lineTo(x, y);
    else context.moveTo(x, y);
    isDown = Number.isFinite(x + y);
  }
  context.strokeStyle = color(colorName);
  context.lineWidth = width;
  context.stroke();
}

/** @param {CanvasRenderingContext2D} context @param {number[]} point @param {string} colorName */
export function drawKnob(context, [x, y], colorName, radius = 3.5) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = color(colorName);
  context.fill();
}

/**
 * Writes text on a dark patch, so that it is legible over any picture.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number[]} point
 * @param {number} anchor The point is at the left end for 0, in the middle for 0.5, and at the right end for 1.
 */
export function drawLabel(context, text, [x, y], colorName = "text", anchor = 0) {
  const width = context.measureText(text).width + 8;
  const left = x - anchor * width;
  context.fillStyle = color("shade");
  context.fillRect(left, y - 9, width, 18);
  context.fillStyle = color(colorName);
  context.fillText(text, left + 4, y + 1);
}
