// This module lists the warnings and notices of the state and of the job, with the warnings first.

import { byId, make, setText } from "./dom.js";
import { counted } from "./numbers.js";
import { state, stateChanged } from "./state.js";

/** @type {Message[]} */
let jobMessages = [];
/** The list is rebuilt only when this text of it changes, which keeps its scroll position. */
let listed = "";

function show() {
  // The job repeats most of what the state says.
  const distinct = new Map([...jobMessages, ...state().messages].map((message) => [message.text, message]));
  const messages = [...distinct.values()].sort((a, b) => Number(b.is_warning) - Number(a.is_warning));
  if (listed === JSON.stringify(messages)) return;
  listed = JSON.stringify(messages);
  const warnings = messages.filter((message) => message.is_warning).length;
  byId("messages").classList.toggle("warning", warnings > 0);
  setText(byId("message-count"), warnings > 0 ? counted(warnings, "warning") : "No warnings");
  const items = messages.map(({ text, is_warning }) => make("li", { class: is_warning ? "warning" : "" }, text));
  byId("message-list").replaceChildren(...items);
  byId("message-list").scrollTop = 0;
}

/** @param {Message[]} messages */
export function setJobMessages(messages) {
  jobMessages = messages;
  show();
}

export function startMessages() {
  stateChanged.follow(show);
}
