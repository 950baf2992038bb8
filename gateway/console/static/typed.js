// Keeps what is typed into a form for as long as the tab lives, so that leaving a page loses nothing.

const TYPED = "textarea, input[type=text]";
// What the person saw when they began, which the Host compares with what is there now.
const SEEN = "input[name^=expected_], input[name^=_was_]";
const slot = (form) => `typed ${form.id}`;

export function keep(form) {
  if (form.method !== "post" || !form.id) return;
  const fields = [...form.querySelectorAll(TYPED)];
  if (fields.every((it) => it.value === it.defaultValue) && !("keep" in form.dataset)) return forget(form);
  const all = [...fields, ...form.querySelectorAll(SEEN)];
  sessionStorage.setItem(slot(form), JSON.stringify(all.map((it) => [it.name, it.value])));
}

export const forget = (form) => sessionStorage.removeItem(slot(form));

export function restore() {
  for (const form of document.forms) {
    const kept = new Map(JSON.parse(sessionStorage.getItem(slot(form))));
    if (!kept.size || !form.querySelector(TYPED) || "keep" in form.dataset) continue;
    for (const field of form.querySelectorAll(`${TYPED}, ${SEEN}`)) field.value = kept.get(field.name) ?? field.value;
    form.closest("details")?.setAttribute("open", "");
  }
}

document.addEventListener("input", (event) => event.target.form && keep(event.target.form));
