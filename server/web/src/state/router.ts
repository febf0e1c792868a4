// The address is the state of the page.

import { computed, signal } from "@preact/signals";

import { formatView, parseView, type View } from "../logic/view";

const root = new URL(document.baseURI).pathname;
const address = signal(new URL(location.href));

/** Such as ["projects", "a%20b"]. */
export const pathParts = computed(() => {
  const path = address.value.pathname;
  return path.slice(path.startsWith(root) ? root.length : 1).split("/");
});
export const view = computed(() => parseView(address.value.search));

/** The server redirects a login link that works, so one that gets here has failed. */
export const loginLinkFailed = address.value.searchParams.has("login");

export function navigate(to: string, how: "push" | "replace" = "push"): void {
  const url = new URL(to, document.baseURI);
  if (url.href === location.href) return;
  history[how === "push" ? "pushState" : "replaceState"](null, "", url);
  address.value = url;
}

/** The address of this page with some of its view changed. */
export function addressWith(changes: Partial<View>): string {
  return address.value.pathname + formatView({ ...view.value, ...changes });
}

export function changeView(changes: Partial<View>, how?: "replace"): void {
  navigate(addressWith(changes), how);
}

export function projectAddress(name: string): string {
  return `projects/${encodeURIComponent(name)}`;
}

export function experimentAddress(id: string): string {
  return `experiments/${id}`;
}

export function startRouting(): void {
  if (loginLinkFailed) changeView({}, "replace");
  addEventListener("popstate", () => (address.value = new URL(location.href)));
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!link || link.target || link.hasAttribute("download") || opensElsewhere) return;
    event.preventDefault();
    navigate(link.getAttribute("href") ?? "");
  });
}
