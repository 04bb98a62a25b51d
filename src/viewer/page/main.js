// The page starts here. It asks for the first planes before it loads the controls.

import { connection } from "./api.js";
import { startComparison } from "./comparison.js";
import { byId, setText } from "./dom.js";
import { startHistogram } from "./histogram.js";
import { startKeys } from "./keys.js";
import { startMessages } from "./messages.js";
import { significant } from "./numbers.js";
import { planesOf } from "./planes.js";
import { profileLine, startProfile } from "./profile.js";
import { startReadout } from "./readout.js";
import { refresh, scan, state, stateChanged } from "./state.js";
import { addMode } from "./stage.js";

/** The page asks for the state this often, to notice a lost server or a change made in another tab. */
const HEARTBEAT_MS = 3000;

async function keepInTouch() {
  await refresh();
  setTimeout(keepInTouch, HEARTBEAT_MS);
}

function showHeading() {
  const { kind, name, grid } = state();
  const pitches = grid.voxel_size.map((length) => significant(length));
  const pitch = new Set(pitches).size > 1 ? pitches.join(" × ") : pitches[0];
  const voxels = `${grid.size.join(" × ")} voxels of ${pitch} mm`;
  const binned = kind === "scan" && scan().binning > 1 ? `, binned by ${scan().binning}` : "";
  const withoutFolders = name.replace(/^.*\/(?=.)/s, "");
  document.title = `${withoutFolders} – ctrecon`;
  setText(byId("name"), withoutFolders);
  byId("name").title = name;
  setText(byId("facts"), kind === "scan" ? `on ${scan().devices}${binned}` : voxels);
}

connection.changed.listen(() => (byId("lost").hidden = !connection.isLost));
void keepInTouch();
await stateChanged.until(() => state() !== undefined);

// The sidebar and the messages come first, because the size of the panes decides what they ask for.
document.body.dataset.kind = state().kind;
startMessages();
const planes = planesOf("planes", "volume", () => state().grid);
planes.layers.push(profileLine);
addMode("planes", planes);
stateChanged.follow(showHeading);
startComparison(planes);
startHistogram();
startProfile();
startReadout();
startKeys();
planes.active.canvas.focus();
if (state().kind === "scan") (await import("./scan.js")).startScan();
