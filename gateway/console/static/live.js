// Keeps a page up to date. The event stream says when something happened; the Host renders it.
import { composer } from "./composer.js";
import { morph } from "./morph.js";
import { returnToPlace } from "./places.js";
import { cardOf, reconcile, settle, shield } from "./presses.js";
import * as typed from "./typed.js";

const SHORTEST_GAP_MS = 200;
const LONGEST_GAP_MS = 2000;
const RECONNECT_MS = 1000;
const LOST = "The Host does not answer. Trying again…";
const UNCONFIRMED = "The Host did not confirm this. It is safe to send it again.";

const page = document.getElementById("page");
const { root } = address;
const say = (text) => (document.getElementById("connection").textContent = text);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

function localize(within) {
  const today = new Date().toDateString();
  for (const time of within.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    time.title = time.textContent;
    time.textContent = (at.toDateString() === today ? CLOCK : DAY).format(at);
  }
  return within;
}

const parse = async (response) =>
  localize(new DOMParser().parseFromString(await response.text(), "text/html"));

function show(fresh) {
  document.title = fresh.title;
  reconcile(fresh);
  morph(page, fresh.getElementById("page"));
}

// Gives a function that asks for `work` to be done: one at a time, and the more it is asked for,
// or the longer it takes, the less often.
function throttled(work, longestGapMs) {
  let isWanted = false;
  let isRunning = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    for (let gapMs = SHORTEST_GAP_MS; isWanted && !document.hidden; gapMs *= 1.5) {
      isWanted = false;
      const began = performance.now();
      await work().catch(() => (isWanted = true));
      const tookMs = Math.min(performance.now() - began, LONGEST_GAP_MS);
      await pause(Math.max(Math.min(gapMs, longestGapMs), 2 * tookMs));
    }
    isRunning = false;
  };
}

// A copy that was asked for before a form's answer came may be older than that answer.
let formsAnswered = 0;

const refresh = throttled(async () => {
  // A page that reads much of the journal stays as it is until the person asks again.
  if (document.querySelector("main.still")) return;
  const before = formsAnswered;
  const response = await fetch(address.own());
  const fresh = await parse(response);
  // The answer to a form that is on its way must be the first to show what the form did.
  const isOvertaken = before !== formsAnswered || document.querySelector("form[aria-busy]");
  if (response.status >= 500 || isOvertaken) throw new Error("ask again");
  if (response.ok) show(fresh);
  say(response.ok ? "" : fresh.getElementById("refusal")?.textContent);
}, LONGEST_GAP_MS);

const drafting = new Set();
const redraft = throttled(async () => {
  for (const id of [...drafting]) {
    drafting.delete(id);
    const fresh = await parse(await fetch(`${root}/turns/${id}/draft`));
    const [old, newer] = [document, fresh].map((it) => it.getElementById(`draft-${id}`));
    // The rest of the page still says that the Turn is held.
    if (old?.querySelector(".held") && !newer?.querySelector(".held")) refresh();
    if (old && newer && !newer.querySelector(".working")) morph(old, newer);
  }
}, SHORTEST_GAP_MS);

let stream;
let reconnection;
let hasBeenReady = false;
let failures = 0;

function hear(message) {
  const event = JSON.parse(message.data);
  if (event.type === "ready") {
    // A page is whole in itself, so one new copy makes up for all that was missed.
    const isBehind = hasBeenReady || `${event.seq}` !== page.dataset.seq;
    if (isBehind || document.querySelector(".draft")) refresh();
    [hasBeenReady, failures] = [true, 0];
    say("");
  } else if ("seq" in event) {
    refresh();
  } else if (document.getElementById(`draft-${event.turn_id}`)) {
    drafting.add(event.turn_id);
    redraft();
  }
}

async function lose() {
  stream.close();
  // A stream does not tell why it failed.
  const response = await fetch(address.own(), { method: "HEAD" }).catch(() => null);
  // The Host also ends it when the settings are reloaded, which is nothing to warn of.
  failures += 1;
  if (response?.ok && failures === 1) return connect();
  const isSignedOut = response?.status === 401;
  if (isSignedOut && address.isReplaced()) return location.reload();
  say(isSignedOut ? "You are signed out. Run “wakeful login” to sign in again." : LOST);
  clearTimeout(reconnection);
  if (!isSignedOut) reconnection = setTimeout(connect, RECONNECT_MS);
}

// A hidden tab asks for nothing, and holds none of the few connections that a browser allows.
function connect() {
  stream?.close();
  clearTimeout(reconnection);
  if (document.hidden) return;
  stream = new EventSource(`${root}/events`);
  stream.onmessage = hear;
  stream.onerror = lose;
}

function complain(form, text) {
  form.querySelector("[role=alert]")?.remove();
  const note = Object.assign(document.createElement("p"), { textContent: text, role: "alert" });
  note.className = "banner bad";
  form.prepend(note);
  // It keeps its idempotency key, so that to send it again cannot do it twice.
  form.dataset.keep = "";
}

function post(fields) {
  const hasFiles = fields.getAll("files").length > 0;
  return fetch(address.own(), { method: "POST", body: hasFiles ? fields : new URLSearchParams(fields) });
}

const refusalIn = (fresh) => fresh.getElementById("refusal")?.textContent.trim() ?? UNCONFIRMED;

// The Host's answer may be at another place in this page's lists, such as their newest end.
function showAnswer(response, fresh) {
  formsAnswered += 1;
  document.querySelector("div#refusal")?.remove();
  history.replaceState(null, "", location.pathname + new URL(response.url).search);
  show(fresh);
}

async function sendMessage(fields) {
  try {
    const response = await post(fields);
    const fresh = await parse(response);
    if (!response.ok) return { why: refusalIn(fresh), isFinal: response.status < 500 };
    showAnswer(response, fresh);
    document.getElementById("messages").scrollTop = 0;
    return null;
  } catch {
    return { why: UNCONFIRMED, isFinal: false };
  }
}

async function send(form, submitter) {
  const fields = new FormData(form, submitter);
  const response = await post(fields);
  if (form.id === "sign_out") sessionStorage.clear();
  if (address.plain(new URL(response.url).pathname) !== location.pathname || form.id === "sign_out") {
    typed.forget(form);
    return location.assign(response.url);
  }
  const fresh = await parse(response);
  if (!fresh.getElementById("page")) return complain(form, refusalIn(fresh));
  const card = cardOf(submitter);
  for (const name of ["data-keep", "aria-busy"]) form.removeAttribute(name);
  // What was typed while the answer was on its way stays. After a comment, it starts the next one.
  const ahead = [...form.querySelectorAll("textarea")]
    .filter((it) => it.value !== fields.get(it.name))
    .map((it) => [it, response.ok && !it.defaultValue ? it.value.replace(fields.get(it.name), "") : it.value]);
  form.reset();
  if (response.ok && !ahead.length) form.closest("details.action")?.removeAttribute("open");
  if (response.ok && card && !fresh.getElementById(card.id)) settle(card, submitter);
  showAnswer(response, fresh);
  for (const [area, text] of ahead) area.value = text;
  typed.keep(form);
  const isComment = response.ok && fields.get("_do") === "comment_on_ticket";
  document.querySelector(isComment ? "#history > :last-child" : "#refusal")?.scrollIntoView({ block: "nearest" });
}

const messageForm = document.querySelector("form.composer");
const compose = messageForm && composer(messageForm, sendMessage);

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form === messageForm) return compose();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const answered = send(form, event.submitter);
  if (event.submitter) shield(event.submitter, answered);
  await answered.catch(() => complain(form, UNCONFIRMED));
  form.ariaBusy = null;
});

document.addEventListener("click", (event) => {
  const isBlank = !event.target.closest("a, button") && getSelection().isCollapsed;
  if (isBlank) event.target.closest(".leads:not(.transcript *)")?.querySelector("a.name").click();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea")) return;
  const isChat = event.target.form === messageForm && matchMedia("(pointer: fine)").matches;
  if (event.ctrlKey || event.metaKey || (isChat && !event.shiftKey)) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

document.addEventListener("visibilitychange", connect);
localize(document);
typed.restore();
returnToPlace();
connect();
