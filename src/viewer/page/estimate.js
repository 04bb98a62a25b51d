// This module asks for the expected time of the job. The server needs up to a second for that, so the question
// waits until the settings and the pictures have been at rest for a moment.

import { get } from "./api.js";
import { isLoading, loadingChanged } from "./loader.js";
import { durationText } from "./numbers.js";
import { state, stateChanged } from "./state.js";
import { isSettled, queueChanged } from "./settings.js";
import { Signal } from "./signal.js";

const REST_MS = 600;

let estimate = { revision: -1, text: "" };
let timer = 0;

/** This signal is also emitted when a new state makes the estimate obsolete. */
export const estimateChanged = new Signal();

export const expectedTime = () => (estimate.revision === state().revision ? estimate.text : "…");

async function ask() {
  const asked = (estimate = { revision: state().revision, text: "…" });
  asked.text = await get("estimate").then(({ seconds }) => `about ${durationText(seconds)}`, () => "time unknown");
  estimateChanged.emit();
}

function askAtRest() {
  clearTimeout(timer);
  if (estimate.revision !== state().revision && isSettled() && !isLoading()) timer = setTimeout(ask, REST_MS);
}

export function startEstimates() {
  stateChanged.listen(() => estimateChanged.emit());
  for (const signal of [stateChanged, queueChanged, loadingChanged]) signal.follow(askAtRest);
}
