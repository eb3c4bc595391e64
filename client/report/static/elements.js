// Builds elements. Stored text only ever becomes text nodes; formulas arrive as trees of allowed MathML.
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function makeIn(namespace, tag, attributes, children = []) {
  const element = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  element.append(...children);
  return withAttributes(element, attributes);
}

const piece = (node) =>
  typeof node === "string" ? node : makeIn("1998/Math/MathML", node[0], node[1], node[2].map(piece));
const pieces = (content) => (typeof content === "string" ? [content] : content.map(piece));
const text = (content, className = "") => make("div", `text ${className}`, pieces(content));
const badge = (verdict) => make("span", `verdict ${verdict}`, verdict);
const flag = (words) => words && make("span", "flag", words);
const scrolling = (element, label) => withAttributes(element, { tabindex: 0, role: "group", "aria-label": label });

function meter(share, ...label) {
  const element = make("div", "meter", label);
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

/** Makes a disclosure whose contents are built when it is first opened. */
function onDemand(className, key, summary, build) {
  const details = withAttributes(make("details", className, make("summary", "", summary)), { "data-key": key });
  details.addEventListener("toggle", () => details.append(...build().filter(Boolean)), { once: true });
  return details;
}

/** Replaces what an element holds, and keeps what was open, scrolled or focused among its keyed parts. */
function redraw(element, replace) {
  const keyed = () => [...element.querySelectorAll("[data-key]")];
  const focused = element.contains(document.activeElement) && document.activeElement.closest("[data-key]");
  const before = new Map(keyed().map((part) => [part.dataset.key, [part.open, part.scrollLeft, part.scrollTop]]));
  replace();
  for (const part of keyed().filter((each) => before.has(each.dataset.key))) {
    const [open, left, top] = before.get(part.dataset.key);
    if (open) part.open = true;
    part.scrollTo(left, top);
    if (focused?.dataset?.key === part.dataset.key) {
      (part.matches("details") ? part.firstElementChild : part).focus({ preventScroll: true });
    }
  }
}
