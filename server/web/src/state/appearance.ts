import { signal } from "@preact/signals";

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** Canvases must be drawn again when it changes. */
export const isDark = signal(darkness.matches);
darkness.addEventListener("change", () => (isDark.value = darkness.matches));

/** The experiment whose row is under the pointer. Charts emphasise its lines. */
export const pointedExperiment = signal<string>();

/** Seconds since the epoch, renewed often enough for "3 min ago". */
export const now = signal(Date.now() / 1000);
setInterval(() => (now.value = Date.now() / 1000), 5000);

export function themeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
