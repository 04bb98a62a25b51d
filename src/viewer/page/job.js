// This module offers the job: its command line, its settings as a file, and a run on the server.

import { connection, get, messageOf, post } from "./api.js";
import { byId, find, make, setText } from "./dom.js";
import { estimateChanged, expectedTime } from "./estimate.js";
import { setJobMessages } from "./messages.js";
import { bytesText, durationText } from "./numbers.js";
import { scan } from "./state.js";
import { isSettled, whenSettled } from "./settings.js";

const POLL_MS = 250;
const COPIED_MS = 1500;

const runButton = find("#run", HTMLButtonElement);
const progress = find("#progress", HTMLProgressElement);
const replaceDialog = find("#replace", HTMLDialogElement);

/** @type {Job} */
let job = { state: "idle", fraction: 0, seconds: 0, messages: [], has_written: false };
let timer = 0;

function statusText() {
  const { output } = scan();
  if (output === null) return "To run the job here, start ctrecon view with -o FILE.";
  return {
    idle: `Run writes ${output}`,
    running: `${Math.floor(100 * job.fraction)}% after ${durationText(job.seconds)}`,
    done: `Wrote ${output} in ${durationText(job.seconds)}`,
    failed: "The job failed. The messages say why.",
    cancelled: "The job was cancelled.",
  }[job.state];
}

/**
 * Each flag with its value is an element of its own, so that lines do not break at its hyphens.
 * @param {string} command
 */
function showCommand(command) {
  if (byId("command").textContent === command) return;
  byId("command").replaceChildren(...command.split(/(?<= )(?=-)/).map((part) => make("span", {}, part)));
}

function show() {
  const { command, grid, volume_bytes: bytes, output } = scan();
  showCommand(command);
  setText(byId("job-size"), `${grid.size.join("×")} · ${bytesText(bytes)} · ${expectedTime()}`);
  setText(byId("job-status"), statusText());
  byId("job-status").title = statusText();
  byId("job").dataset.state = job.state;
  setText(runButton, job.state === "running" ? "Cancel" : "Run");
  runButton.disabled = output === null || connection.isLost;
  progress.value = job.state === "running" ? job.fraction : Number(job.state === "done");
}

/**
 * Shows the job that a request returns, and keeps asking while it runs.
 * @param {Promise<Job>} request
 */
async function follow(request) {
  clearTimeout(timer);
  job = await request.catch((error) => ({ ...job, state: "failed", error: messageOf(error) }));
  const failure = job.state === "failed" ? [{ text: `The job failed: ${job.error}`, is_warning: true }] : [];
  setJobMessages([...failure, ...job.messages]);
  show();
  if (job.state === "running") timer = setTimeout(poll, POLL_MS);
}

/** A server that is lost may still be running the job, so the last answer stays. */
function poll() {
  void follow(get("job").catch(() => job));
}

/** @param {object} body */
async function run(body) {
  await whenSettled();
  await follow(post("job", body));
}

async function copyCommand() {
  await whenSettled();
  // The selection shows what was copied, and lets the user copy it where the browser forbids the page to.
  getSelection()?.selectAllChildren(byId("command"));
  const isCopied = await navigator.clipboard?.writeText(scan().command).then(() => true, () => false);
  setText(byId("copy"), isCopied ? "Copied" : "Selected");
  setTimeout(() => setText(byId("copy"), "Copy"), COPIED_MS);
}

export function startJob() {
  runButton.addEventListener("click", () => {
    if (job.state === "running") {
      post("job/cancel").then(poll, poll);
    } else if (job.has_written) {
      setText(byId("replaced-name"), scan().output ?? "");
      replaceDialog.showModal();
    } else {
      void run({});
    }
  });
  byId("replace-yes").addEventListener("click", () => run({ replace: true }));
  byId("copy").addEventListener("click", copyCommand);
  byId("save").addEventListener("click", (event) => {
    // The click may have ended the typing in a field, and the file must hold that change too.
    if (isSettled()) return;
    event.preventDefault();
    void whenSettled().then(() => byId("save").click());
  });
  estimateChanged.follow(show);
  connection.changed.listen(show);
  poll();
}
