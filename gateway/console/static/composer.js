// The message box. A message leaves the box at once and waits its turn, so each is sent apart.
import * as typed from "./typed.js";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `post` sends the fields, and gives null, or else why not and whether that is final.
export function composer(form, post) {
  const slot = `unsent ${form.id}`;
  const [box, chooser] = [form.elements.text, form.elements.files];
  const list = element("div", { className: "unsent", id: "unsent" });
  list.dataset.keep = "";
  // Each has its own idempotency key, so one that was cut short by leaving the page is safe to send again.
  const queue = (JSON.parse(sessionStorage.getItem(slot)) ?? []).map((it) => ({ ...it, files: [] }));
  let isSending = false;

  function show(problem) {
    sessionStorage.setItem(slot, JSON.stringify(queue.map(({ files, ...rest }) => rest)));
    const button = (textContent, onclick) => element("button", { type: "button", className: "small", textContent, onclick });
    const line = (it) => element("p", { className: "clip muted" }, `${problem ? "Not sent" : "Sending"}: ${it.text || it.files[0]?.name}`);
    list.replaceChildren(...queue.map(line));
    if (problem) list.append(element("p", { className: "banner bad", role: "alert" }, problem));
    if (problem && queue.length) list.append(element("p", { className: "actions" }, button("Send again", drain), button("Edit", edit)));
    form.before(list);
  }

  function takeBack() {
    const { text, files } = queue.shift();
    const chosen = new DataTransfer();
    for (const file of [...files, ...chooser.files]) chosen.items.add(file);
    [box.value, chooser.files] = [[text, box.value].filter(Boolean).join("\n\n"), chosen.files];
    typed.keep(form);
  }

  function edit() {
    takeBack();
    box.focus();
    show(queue.length ? "These wait for the message that you are editing." : "");
  }

  async function drain() {
    if (isSending) return show();
    isSending = true;
    let failure = null;
    while (queue.length && !failure) {
      show();
      const [{ text, key, files, hasFiles, root }] = queue;
      const fields = new FormData(form);
      fields.set("text", text);
      fields.set("_key", key);
      fields.delete("files");
      for (const file of files) fields.append("files", file);
      // Files do not outlast the page, and another sign-in may be another person.
      const isWhole = (files.length || !hasFiles) && root === address.root;
      failure = isWhole ? await post(fields) : { isFinal: true, why: "This may not have been sent. If it is not above, send it again with any files." };
      if (!failure) queue.shift();
    }
    isSending = false;
    if (failure?.isFinal && !box.value) takeBack();
    show(failure?.why);
  }

  if (queue.length) drain();
  return () => {
    const [text, files] = [box.value, [...chooser.files]];
    if (!text.trim() && !files.length) return;
    queue.push({ text, files, hasFiles: files.length > 0, root: address.root, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
    [box.value, chooser.value] = ["", ""];
    delete form.dataset.keep;
    typed.forget(form);
    drain();
  };
}
