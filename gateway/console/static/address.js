// The browser sends its cookie only under a path of its own. That path is kept in local storage,
// which other ports cannot read, and out of the address bar, so that an address is safe to share.
{
  const { base, root, proof, onward } = document.currentScript.dataset;
  const slot = `sign-in ${base}`;
  const kept = () => JSON.parse(localStorage.getItem(slot));
  const known = kept();
  const plain = (path) => (path.startsWith(`${root}/`) ? base + path.slice(root.length) : path);

  window.address = {
    root,
    plain,
    // Where to ask for the page that is shown.
    own: () => root + location.pathname.slice(base.length) + location.search,
    isReplaced: () => ![undefined, root].includes(kept()?.root),
  };

  if (onward && known && known.root !== root) {
    document.documentElement.hidden = true;
    // The browser gives back the scroll position only to a page that it reaches directly.
    const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
    if (isReturn) sessionStorage.setItem("returning", "yes");
    location.replace(known.root + onward + location.search + location.hash);
  } else {
    if (onward) localStorage.removeItem(slot);
    if (proof && root !== base && known?.root !== root) {
      localStorage.setItem(slot, JSON.stringify({ root, proof }));
      // A browser has one sign-in, so that Sign out leaves none behind.
      const body = new URLSearchParams({ _do: "sign_out", _proof: known?.proof });
      if (known) fetch(`${known.root}/`, { method: "POST", body, redirect: "manual", keepalive: true });
    }
    history.replaceState(null, "", plain(location.pathname) + location.search + location.hash);
  }
}
