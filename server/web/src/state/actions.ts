import { signal } from "@preact/signals";

import { announce } from "./changes";

export interface Toast {
  text: string;
  isError?: boolean;
  undo?: () => void;
}

export const toast = signal<Toast>();

/**
 * Applies a change to each item, a few at a time, and then refreshes the page. A failure holds up
 * no other item, and is shown. Returns the items that succeeded.
 */
export async function changeEach<Item>(
  items: readonly Item[],
  change: (item: Item) => Promise<unknown>,
): Promise<Item[]> {
  const waiting = [...items];
  const done: Item[] = [];
  const errors: Error[] = [];
  const work = async () => {
    for (let item = waiting.shift(); item !== undefined; item = waiting.shift()) {
      try {
        await change(item);
        done.push(item);
      } catch (error) {
        errors.push(error as Error);
      }
    }
  };
  await Promise.all([work(), work(), work(), work()]);
  announce("everything");
  const share = items.length > 1 ? `${errors.length} of ${items.length} failed: ` : "";
  toast.value = errors[0] && { text: share + errors[0].message, isError: true };
  return done;
}
