// Makes a part of the page equal to a newer copy, touching only what differs. So the focus, the
// selection, the scroll position, what is unfolded and what is being typed all stay.

const FIELDS = "input:not([type=hidden]), textarea, select";

function isChanged(field) {
  if (field.matches("select")) {
    const first = [...field.options].findIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(first, 0);
  }
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

const isEdited = (form) => [...form.querySelectorAll(FIELDS)].some(isChanged);

// A form in use is left whole: its key and the version that it names are those the person saw.
function isInUse(node) {
  if (!(node instanceof Element)) return false;
  if (node.matches("[data-keep], [aria-busy]")) return true;
  return node.matches("form") && isEdited(node);
}

function holdsWriting(node) {
  const fields = node.querySelectorAll("textarea, input[type=text]");
  return [...fields].some((field) => field.value && field.form && isInUse(field.form));
}

// Takes out what the newer copy lacks, but for typed text and the cards that were settled here.
function retire(node) {
  if (!(node instanceof Element)) return node.remove();
  if (node.matches("div[data-keep], [data-done]") || holdsWriting(node)) return;
  if (node.matches("h2") && node.nextElementSibling?.matches("[data-done]")) return;
  if (node.querySelector("[data-done]")) [...node.childNodes].reverse().forEach(retire);
  else node.remove();
}

const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

export function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isInUse(old)) return;
  copyAttributes(old, fresh);
  const olds = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [olds.get(keyOf(node))?.shift(), node]);
  const gone = new Set([...olds.values()].flat());
  [...old.childNodes].reverse().filter((node) => gone.has(node)).forEach(retire);
  // To move an element would cost it its focus and its scroll. So one that is still ahead stays
  // where it is, and what it passes over is moved when its own turn comes.
  const ahead = new Set(old.childNodes);
  let next = old.firstChild;
  for (const [match, node] of pairs) {
    // What is new goes after a settled card, which would otherwise be pushed down.
    while (!match && gone.has(next)) next = next.nextSibling;
    if (match === next || (match instanceof Element && ahead.has(match))) {
      for (; next !== match; next = next.nextSibling) ahead.delete(next);
      next = match.nextSibling;
    } else {
      old.insertBefore(match ?? node, next);
    }
    if (match) morph(match, node);
  }
  // A field that was once typed in no longer follows its default by itself.
  if (old.matches("form") && isEdited(old)) old.reset();
}
