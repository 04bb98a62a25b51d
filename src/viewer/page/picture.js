import { boundsOf, holds, indicesAt, placeOf } from "./lattice.js";

/** Samples that are drawn at least this many CSS pixels wide get crisp edges. */
const CRISP_PIXELS = 2.5;
/** This pink marks samples that are not finite. Like every pixel here, it is RGBA read as a little-endian word. */
const NOT_FINITE = 0xffb060ff;

/** A picture holds the samples of part of a plane, and knows where they lie. */
export class Picture {
  #canvas = document.createElement("canvas");
  #paintedWith = "";

  /** @param {Float32Array} values @param {Lattice} lattice @param {Source} source @param {Region} region */
  constructor(values, lattice, source, region) {
    this.values = values;
    this.lattice = lattice;
    this.source = source;
    this.region = region;
  }

  /**
   * Returns the sample that is drawn at a place, with the place of its center.
   * @param {number[]} place
   */
  sampleAt(place) {
    const indices = indicesAt(this.lattice, place);
    if (!holds(this.lattice, indices)) return null;
    const value = this.values[indices[1] * this.lattice.size[0] + indices[0]];
    return { value, place: placeOf(this.lattice, indices) };
  }

  /**
   * Subtracts the nearest sample of another picture, and gives 0 where that has none.
   * @param {Picture} other
   */
  minus(other) {
    const { size, first, spacing } = this.lattice;
    const [columns, rows] = size.map((count, a) =>
      Int32Array.from({ length: count }, (_, i) => {
        const index = Math.round((first[a] + i * spacing[a] - other.lattice.first[a]) / other.lattice.spacing[a]);
        return index < other.lattice.size[a] ? index : -1;
      }));
    const values = this.values.map((value, i) => {
      const column = columns[i % size[0]];
      const row = rows[Math.floor(i / size[0])];
      return column < 0 || row < 0 ? 0 : value - other.values[row * other.lattice.size[0] + column];
    });
    return new Picture(values, this.lattice, this.source, this.region);
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} viewport
   * @param {{low: number, high: number}} greys
   */
  draw(context, viewport, greys = this.source.greys) {
    this.#paint(greys.low, greys.high);
    const { left, top, width, height } = viewport.toRectangle(boundsOf(this.lattice));
    context.imageSmoothingEnabled = width / this.lattice.size[0] < CRISP_PIXELS;
    context.drawImage(this.#canvas, left, top, width, height);
  }

  /**
   * Converts the samples to greys, with row 0 at the bottom.
   * @param {number} low @param {number} high
   */
  #paint(low, high) {
    const window = `${low} ${high}`;
    if (this.#paintedWith === window) return;
    this.#paintedWith = window;
    const [width, height] = this.lattice.size;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const gain = 255 / (high - low);
    for (let row = 0; row < height; ++row) {
      for (let column = 0; column < width; ++column) {
        const value = this.values[row * width + column];
        const grey = Math.round(Math.max(0, Math.min(255, (value - low) * gain)));
        const pixel = Number.isFinite(value) ? 0xff000000 | (grey * 0x10101) : NOT_FINITE;
        pixels[(height - 1 - row) * width + column] = pixel;
      }
    }
    Object.assign(this.#canvas, { width, height });
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
}
