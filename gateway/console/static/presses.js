// One press is one decision: what it settles stays in its place, and says what was done.

const SHIELD_MS = 1000;
const MARGIN_PX = 8;

// Covers a pressed button for a moment, so that a second tap cannot land on whatever comes there.
export function shield(button, answered) {
  const { top, left, width, height } = button.getBoundingClientRect();
  const cover = document.body.appendChild(document.createElement("div"));
  cover.className = "shield";
  const box = { top: top - MARGIN_PX, left: left - MARGIN_PX, width: width + 2 * MARGIN_PX, height: height + 2 * MARGIN_PX };
  for (const [side, px] of Object.entries(box)) cover.style[side] = `${px}px`;
  const lift = () => setTimeout(() => cover.remove(), SHIELD_MS);
  answered.then(lift, lift);
}

// The card that a button settles, if the button says what it will have done. A step's cards stay together.
export const cardOf = (button) => button?.dataset.did && (button.closest(".step") ?? button.closest(".card[id], li[id]"));

export function settle(card, button) {
  const { height } = card.getBoundingClientRect();
  const said = Object.assign(document.createElement("p"), { textContent: button.dataset.did, role: "status" });
  said.className = "outcome";
  button.form.replaceWith(said);
  for (const form of card.querySelectorAll("form")) form.remove();
  card.style.minHeight = `${height}px`;
  card.dataset.done = "";
}

// A settled card gives way when the Host shows the same thing again, and replaces its short form.
export function reconcile(fresh) {
  for (const card of document.querySelectorAll("[data-done]")) {
    if (fresh.getElementById(card.id)) {
      card.style.minHeight = "";
      delete card.dataset.done;
    } else {
      fresh.querySelector(`[data-for="${card.id}"]`)?.remove();
    }
  }
}
