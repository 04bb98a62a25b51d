import { find, fromTemplate, make, setPressed, setText } from "./dom.js";
import { significant } from "./numbers.js";
import { scan } from "./state.js";
import { change, dismissRefusal, pendingFlags, refusals } from "./settings.js";
import { sliderFor } from "./slider.js";

/** @param {ControlDescription} description */
function fieldFor({ kind, words }) {
  if (kind === "switch") return make("input", { type: "checkbox" });
  if (kind !== "choice") return make("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  return make("select", {}, ...["", ...words].map((word) => make("option", { value: word }, word)));
}

/** A control edits one flag. An empty field means that the flag is not given. */
export class Control {
  element = fromTemplate("control");
  /** The field holds typed text that has not been sent yet. */
  #isEdited = false;

  /** @param {ControlDescription} description */
  constructor(description) {
    const { flag, kind, help, words, value_name: valueName } = description;
    this.description = description;
    this.field = fieldFor(description);
    this.slider = sliderFor(flag, (text) => {
      this.field.value = text;
      change({ [flag]: text }, true);
    });

    const id = `flag${flag}`;
    this.field.id = id;
    this.field.setAttribute("aria-describedby", `${id}-help ${id}-refusal`);
    this.element.dataset.flag = flag;
    Object.assign(this.#part("label"), { htmlFor: id, textContent: flag });
    const forms = kind === "choice" || kind === "switch" ? [] : [...new Set([...valueName.split("|"), ...words])];
    this.field.title = forms.join(" | ");
    Object.assign(this.#part(".help"), { id: `${id}-help`, textContent: help });
    this.#part(".refusal").id = `${id}-refusal`;
    this.#part(".auto").before(this.field);
    if (this.slider) this.#part(".help").before(this.slider.element);

    this.#part(".auto").hidden = kind === "choice" || !words.includes("auto");
    this.#part(".auto").setAttribute("aria-label", `Set ${flag} to auto`);
    this.#part(".reset").setAttribute("aria-label", `Reset ${flag}`);
    this.#listen();
  }

  /** Shows the flag's setting, unless the user is typing or a change of it is on its way. */
  update() {
    const { flag, kind, value_name: valueName } = this.description;
    const { field } = this;
    const [setting, inForce, refusal] = [scan().settings[flag], scan().in_force[flag], refusals.get(flag)];
    const isPending = pendingFlags().includes(flag);
    this.element.setAttribute("aria-busy", String(isPending));
    this.element.classList.toggle("set", setting !== undefined || refusal !== undefined);
    field.setAttribute("aria-invalid", String(refusal !== undefined));
    setText(this.#part(".refusal"), refusal?.reason ?? "");
    setPressed(this.#part(".auto"), setting === "auto");
    if (isPending || this.#isEdited) return;

    const text = refusal?.text ?? setting;
    if (field instanceof HTMLSelectElement) {
      field.options[0].text = setting === undefined && inForce ? `(${inForce})` : "(default)";
      field.value = text ?? "";
    } else if (kind === "switch") {
      field.checked = text !== undefined;
    } else {
      field.placeholder = inForce?.replace(/\d+\.\d{7,}/g, (digits) => significant(Number(digits), 6)) ?? valueName;
      field.value = text ?? "";
    }
    this.slider?.show(Number(inForce ?? setting ?? 0));
  }

  #listen() {
    const { flag, kind } = this.description;
    /** @type {HTMLElement} */
    const field = this.field;
    field.addEventListener("input", () => (this.#isEdited = true));
    field.addEventListener("change", () => this.#submit());
    field.addEventListener("blur", () => this.#discardEdit());
    field.addEventListener("keydown", ({ key }) => {
      // Enter sends a refused text again, which another flag may have made valid since.
      if (key === "Enter" && !this.#isEdited && refusals.has(flag)) this.#submit();
      if (key !== "Escape") return;
      this.#discardEdit();
      dismissRefusal(flag);
    });
    this.#part(".auto").addEventListener("click", () => {
      this.field.value = "auto";
      this.#submit();
    });
    this.#part(".reset").addEventListener("click", () => {
      if (kind !== "switch") this.field.value = "";
      field.focus();
      this.#send(null);
    });
  }

  #submit() {
    const { field } = this;
    if (field instanceof HTMLInputElement && field.type === "checkbox") this.#send(field.checked ? "" : null);
    else this.#send(field.value.trim() || null);
  }

  /** @param {string | null} text */
  #send(text) {
    const { flag } = this.description;
    this.#isEdited = false;
    const isIdle = text === null && scan().settings[flag] === undefined && !pendingFlags().includes(flag);
    if (isIdle) dismissRefusal(flag);
    else change({ [flag]: text });
  }

  #discardEdit() {
    this.#isEdited = false;
    this.update();
  }

  /** @param {string} selector */
  #part(selector) {
    return find(selector, HTMLElement, this.element);
  }
}
