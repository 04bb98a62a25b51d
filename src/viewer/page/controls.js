// This module arranges a control for every flag that the server lists, in the server's groups.

import { Control } from "./control.js";
import { byId, find, make, setText } from "./dom.js";
import { scan, stateChanged } from "./state.js";
import { pendingFlags, queueChanged, refusals } from "./settings.js";
import { mode, modeChanged } from "./stage.js";

/**
 * These flags leave their groups for the top of the list in each mode.
 * @type {Record<string, string[]>}
 */
const COMMON_FLAGS = {
  planes: [
    "--center-column", "--center-row", "--roll", "--filter", "--cutoff", "--rings", "--beam-hardening", "--auto",
  ],
  projections: ["--crop", "--bin", "--open-beam-region", "--drift", "--drop-views", "--outliers"],
  box: ["--size", "--voxel-size", "--volume-center", "--volume-rotation", "--slices", "--type"],
};

/** @param {string} name */
function makeGroup(name) {
  const [list, count] = [make("div"), make("span", { class: "count" })];
  const element = make("details", {}, make("summary", {}, name.replaceAll("_", " "), count), list);
  return { element, list, count, controls: /** @type {Control[]} */ ([]) };
}

export function startControls() {
  const controls = scan().controls.map((description) => new Control(description));
  const names = new Set(["common", ...controls.map(({ description }) => description.group)]);
  const groups = new Map([...names].map((name) => [name, makeGroup(name)]));
  const search = find("#search", HTMLInputElement);
  byId("controls").append(...[...groups.values()].map((group) => group.element));

  function arrange() {
    const query = search.value.trim().toLowerCase();
    const common = query ? [] : COMMON_FLAGS[mode()];
    const found = controls.filter(({ description: { flag, help } }) =>
      `${flag} ${help}`.toLowerCase().includes(query));
    for (const [name, group] of groups) {
      group.controls = name === "common"
        ? common.flatMap((flag) => found.filter(({ description }) => description.flag === flag))
        : found.filter(({ description }) => description.group === name && !common.includes(description.flag));
      group.list.replaceChildren(...group.controls.map((control) => control.element));
      group.element.hidden = group.controls.length === 0;
      group.element.open = name === "common" || query !== "";
    }
    byId("no-controls").hidden = found.length > 0;
    byId("controls").scrollTop = 0;
    update();
  }

  function update() {
    for (const control of controls) control.update();
    for (const group of groups.values()) {
      const flags = group.controls.map(({ description }) => description.flag);
      const given = flags.filter((flag) => flag in scan().settings).length;
      setText(group.count, given > 0 ? `${given} set` : "");
      if (flags.some((flag) => refusals.has(flag))) group.element.open = true;
    }
    const [pending] = pendingFlags();
    setText(byId("applying"), pending ? `Applying ${pending}` : "");
    byId("controls").setAttribute("aria-busy", String(pending !== undefined));
  }

  modeChanged.follow(arrange);
  search.addEventListener("input", arrange);
  stateChanged.listen(update);
  queueChanged.listen(update);
}
