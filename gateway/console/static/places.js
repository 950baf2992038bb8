// Where the person is on a page: what is unfolded, how far they have scrolled, and the way back.

const DETAIL = /\/(assignments|turns|sources|merge-requests)\/[a-z]+_\d+$/;
const LONGEST_BACK = 1500;
const slot = () => `scroll ${location.pathname}${new URL(location.href).searchParams}`;
const panes = () => [document.scrollingElement, ...document.querySelectorAll("#messages, #beside")];

// What is unfolded is part of the address, so that it survives a refresh.
function noteFolds() {
  const url = new URL(location.href);
  const open = [...document.querySelectorAll("details[id][open]")].map((it) => it.id).join();
  if (open) url.searchParams.set("open", open);
  else url.searchParams.delete("open");
  history.replaceState(null, "", url);
}

document.addEventListener("toggle", noteFolds, true);

// The page of one thing leads back to this page as it is now, which only the browser knows.
document.addEventListener("click", (event) => {
  const link = event.target.closest("main a[href]");
  if (!link || link.origin !== location.origin) return;
  if (link.matches(".back")) return sessionStorage.setItem("returning", "yes");
  if (!DETAIL.test(link.pathname) || address.plain(link.pathname) === location.pathname) return;
  noteFolds();
  const url = new URL(link.href);
  const back = address.own().slice(address.root.length);
  if (back.length < LONGEST_BACK) url.searchParams.set("back", back);
  link.href = url;
});

addEventListener("pagehide", () => sessionStorage.setItem(slot(), JSON.stringify(panes().map((it) => it.scrollTop))));

export function returnToPlace() {
  const tops = sessionStorage.getItem("returning") && JSON.parse(sessionStorage.getItem(slot()));
  sessionStorage.removeItem("returning");
  if (tops) panes().forEach((it, index) => (it.scrollTop = tops[index]));
}
