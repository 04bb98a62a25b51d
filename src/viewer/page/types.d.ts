// These types describe the server's replies, and the values that several of the page's modules exchange.

/** Voxel i lies at center + the sum of axis * (i - (size - 1) / 2) * voxel_size, in mm. */
interface Grid {
  size: number[];
  voxel_size: number[];
  center: number[];
  rotation: number[];
  axes: number[][];
}

interface Message {
  text: string;
  is_warning: boolean;
}

interface ControlDescription {
  flag: string;
  group: string;
  help: string;
  value_name: string;
  kind: "switch" | "choice" | "number" | "whole" | "text";
  words: string[];
}

/** Columns and rows count the pixels of whole stored frames, after the transposition and the flips. */
interface Detector {
  columns: number;
  rows: number;
  views: number;
  crop: number[];
  bin: number[];
  corrected_shape: number[];
  used_views: number[];
  dropped_views: number[];
  dead_pixels: number[][];
}

interface VolumeState {
  kind: "scan" | "volume";
  name: string;
  revision: number;
  units: string;
  air: number;
  grid: Grid;
  messages: Message[];
}

interface ScanState extends VolumeState {
  surroundings: Grid;
  volume_bytes: number;
  binning: number;
  devices: string;
  settings: Record<string, string | undefined>;
  in_force: Record<string, string | undefined>;
  controls: ControlDescription[];
  command: string;
  output: string | null;
  detector: Detector;
}

interface Job {
  state: "idle" | "running" | "done" | "failed" | "cancelled";
  fraction: number;
  seconds: number;
  error?: string;
  messages: Message[];
  has_written: boolean;
}

/** Each flag maps to its new text, or to null if it is to be removed. */
type Changes = Record<string, string | null>;

/** A lattice is a regular array of samples. Along each axis, sample i lies at first + i * spacing. */
interface Lattice {
  size: number[];
  spacing: number[];
  first: number[];
}

interface Bounds {
  low: number[];
  high: number[];
}

/** A region takes every step-th sample from start up to but not including stop, in the plane of this index. */
interface Region {
  index: number;
  start: number[];
  stop: number[];
  step: number;
}

/** A grey window maps low to black and high to white. It follows the pictures until it is settled. */
interface GreyWindow {
  low: number;
  high: number;
  isSettled: boolean;
}

/** A source is a three-dimensional array on the server, in one revision of the settings. */
interface Source {
  lattice: Lattice;
  revision: number;
  greys: GreyWindow;
  lengthUnit: string;
  valueUnit: string;
  /** Samples of exactly this value are masked, and stay out of the histogram. */
  masked?: number;
  /** The server can send only whole planes of this source. */
  isWholeOnly?: boolean;
  path(axis: number, region: Region): string;
  describe(indices: number[]): string;
}

/** A drag receives places in the lattice's coordinates. */
interface Drag {
  cursor: string;
  move(place: number[]): void;
  end?(): void;
}

/** A layer draws over the panes of a stack, and may offer a drag that begins at a point of the screen. */
interface Layer {
  draw(context: CanvasRenderingContext2D, pane: import("./pane.js").Pane): void;
  grab?(point: number[], pane: import("./pane.js").Pane): Drag | null;
}
