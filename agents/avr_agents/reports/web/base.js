// What every page needs: its data, a way to build elements, and the theme.

const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];

/** h("p.quiet", {title: "..."}, "text", child). Strings become text nodes, so no one's text is ever read as markup. */
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and null, false and "" are left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const spaced = (name) => name.replaceAll("_", " ");

/** Whether a key press is for the page, not for a field or the browser. */
function isShortcut(event) {
  const typing = event.target.matches("select, textarea, input:not([type=radio], [type=checkbox])");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey);
}

{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (dark) => (root.dataset.theme = dark ? "dark" : "light");
  setDark(system.matches);
  system.onchange = () => setDark(system.matches);
  find("#theme").onclick = () => setDark(root.dataset.theme !== "dark");
}
