// Runs before the first paint, to avoid a flash of the default theme.
(() => {
  const root = document.documentElement;
  const storageKey = "gaslight-eval-theme";
  root.classList.add("js");
  // Material's search needs a web worker, which a page that is opened from disk can't start.
  root.classList.toggle("offline", location.protocol === "file:");
  // `localStorage` throws if the browser blocks it. The selected theme then applies to this page only.
  try {
    if (localStorage.getItem(storageKey)) root.dataset.theme = localStorage.getItem(storageKey);
  } catch {}
  document.addEventListener("click", (event) => {
    if (!event.target.closest(".masthead button.theme")) return;
    const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? systemTheme) === "dark" ? "light" : "dark";
    try {
      localStorage.setItem(storageKey, root.dataset.theme);
    } catch {}
  });
})();
