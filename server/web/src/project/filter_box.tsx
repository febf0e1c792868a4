import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { complete } from "../logic/completion";
import { changeView, view } from "../state/router";

/** Enter applies the filter. Tab takes a completion, and so does Enter after the arrows. */
export function FilterBox({ fields, isWrong }: { fields: readonly string[]; isWrong: boolean }) {
  const applied = view.value.filter;
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(applied);
  // Undefined while the list is closed.
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(-1);
  useLayoutEffect(() => setText(applied), [applied]);

  const { from, to, choices } = complete(text, caret ?? 0, caret === undefined ? [] : fields);
  const type = (typed: string, at?: number) => {
    setText(typed);
    setCaret(at);
    setActive(-1);
    if (typed === "") changeView({ filter: "" });
  };
  const take = (choice: string) => {
    input.current?.setRangeText(`${choice} `, from, to, "end");
    type(input.current?.value ?? "");
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const choice = choices[event.key === "Tab" && !event.shiftKey ? Math.max(active, 0) : active];
    if (event.key === "ArrowDown") setActive(Math.min(active + 1, choices.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, -1));
    else if (event.key === "Escape") type(text);
    else if (choice && ["Enter", "Tab"].includes(event.key)) take(choice);
    else if (event.key === "Enter") {
      type(text);
      changeView({ filter: text });
    } else return;
    event.preventDefault();
  };

  return (
    <div class="filter">
      <input
        ref={input}
        role="combobox"
        aria-label="Filter"
        aria-invalid={isWrong}
        aria-autocomplete="list"
        aria-controls="completions"
        aria-expanded={choices.length > 0}
        aria-activedescendant={active >= 0 ? `completion-${active}` : undefined}
        placeholder="Filter: loss < 0.5"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) =>
          type(currentTarget.value, currentTarget.selectionStart ?? 0)
        }
        onKeyDown={onKeyDown}
        onBlur={() => setCaret(undefined)}
      />
      <ul
        id="completions"
        class="popover"
        role="listbox"
        aria-label="Completions"
        hidden={choices.length === 0}
      >
        {choices.map((choice, i) => (
          <li
            key={choice}
            id={`completion-${i}`}
            role="option"
            aria-selected={i === active}
            onMouseDown={(event) => {
              event.preventDefault(); // The box keeps the focus.
              take(choice);
            }}
          >
            {choice}
          </li>
        ))}
      </ul>
    </div>
  );
}
