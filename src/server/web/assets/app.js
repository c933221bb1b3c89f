// The pages work without this. It adds the theme switch, copy buttons, "select all" and live updates.

const root = document.documentElement;
root.classList.add("has-scripts");
root.dataset.theme = localStorage.getItem("anchorwatch-theme") ?? "";

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("anchorwatch-theme", root.dataset.theme);
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.nextElementSibling;
  const exact = button.closest("[data-exact]")?.dataset.exact;
  try {
    await navigator.clipboard.writeText(exact ? JSON.parse(exact) : text.textContent);
    button.textContent = "Copied";
  } catch {
    // Over plain HTTP there is no clipboard.
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("[data-select-all]")) {
    for (const box of target.form.querySelectorAll("[name=id]:enabled")) box.checked = target.checked;
  }
});

/** Renews the part of the page that asks for it, but not from under a reader's hands. */
function keepFresh() {
  const part = document.querySelector("[data-refresh]");
  if (!part) return;
  setTimeout(async () => {
    const isInUse = part.querySelector(":focus-visible, select:focus, details[open]") || !getSelection().isCollapsed;
    try {
      if (document.hidden || isInUse) return;
      const response = await fetch(location.href, { headers: { accept: "text/html" } });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(part.id);
      if (!fresh) throw new Error("the page has gone");
      part.replaceWith(fresh);
      root.classList.remove("is-offline");
    } catch {
      root.classList.add("is-offline");
    } finally {
      keepFresh();
    }
  }, 1000 * part.dataset.refresh);
}

document.addEventListener("DOMContentLoaded", keepFresh);
