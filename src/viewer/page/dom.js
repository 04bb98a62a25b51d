// These helpers find and make elements. Text always enters the page as text nodes, and never as markup.

/**
 * Returns the element that the selector names, which must exist and be of this type.
 * @template {Element} T
 * @param {string} selector @param {new () => T} type @param {ParentNode} root
 */
export function find(selector, type, root = document) {
  const found = root.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`The page has no ${selector}.`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(`#${id}`, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Returns a copy of the content of a template in index.html.
 * @param {string} id
 */
export function fromTemplate(id) {
  const { content } = find(`#${id}`, HTMLTemplateElement);
  return find("*", HTMLElement, document.importNode(content, true));
}

/**
 * Leaves equal text alone, which keeps the user's selection.
 * @param {Element} element @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {Element} button @param {boolean} isPressed */
export const setPressed = (button, isPressed) => button.setAttribute("aria-pressed", String(isPressed));

/**
 * Makes the buttons in an element a choice between their values. Returns a function that marks a value as chosen.
 * @param {string} id @param {(value: string) => void} onChoice
 */
export function buttonGroup(id, onChoice) {
  const buttons = [...byId(id).querySelectorAll("button")];
  for (const button of buttons) button.addEventListener("click", () => onChoice(button.value));
  return (/** @type {string} */ value) => buttons.forEach((button) => setPressed(button, button.value === value));
}

/**
 * Returns an event's position in CSS pixels from the top left of its listener.
 * @param {MouseEvent} event
 */
export function pointOf(event) {
  const { left, top } = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
