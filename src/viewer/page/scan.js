// This module starts the parts of the page that only a scan has. It loads after the first planes were asked for.

import { box } from "./box.js";
import { startControls } from "./controls.js";
import { startEstimates } from "./estimate.js";
import { startJob } from "./job.js";
import { projections } from "./projections.js";
import { addMode } from "./stage.js";

export function startScan() {
  startEstimates();
  addMode("projections", projections());
  addMode("box", box());
  startControls();
  startJob();
}
