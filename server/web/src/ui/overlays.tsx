import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { toast } from "../state/actions";
import { ErrorText, IconButton } from "./basics";

/** A button that opens a panel below it. */
export function Menu(props: { label: string; children: ComponentChildren }) {
  const root = useRef<HTMLDivElement>(null);
  const [isOpen, setIsOpen] = useState(false);
  useEffect(() => {
    const closeIfOutside = (event: Event) => {
      if (!root.current?.contains(event.target as Node)) setIsOpen(false);
    };
    const events = ["pointerdown", "focusin"];
    for (const name of events) addEventListener(name, closeIfOutside);
    return () => events.forEach((name) => removeEventListener(name, closeIfOutside));
  }, []);
  const closeOnEscape = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    setIsOpen(false);
    root.current?.querySelector("button")?.focus();
  };
  return (
    <div class="menu" ref={root} onKeyDown={closeOnEscape}>
      <button aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
        {props.label}
      </button>
      {isOpen && (
        <div class="popover" role="group" aria-label={props.label}>
          {props.children}
        </div>
      )}
    </div>
  );
}

export interface Question {
  title: string;
  label: string;
  initial?: string;
  isLong?: boolean;
  /** The buttons; Enter presses the first. Each returns what it has changed, as changeEach does. */
  answers: Record<string, (text: string) => Promise<unknown[]>>;
}

function QuestionDialog({ question, onClose }: { question: Question; onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState(question.initial ?? "");
  const [error, setError] = useState<Error>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const answer = (event: SubmitEvent) => {
    event.preventDefault();
    // After a failure, what was typed stays.
    void question.answers[event.submitter?.textContent ?? ""]?.(text).then((changed) =>
      changed.length > 0 ? dialog.current?.close() : setError(new Error(toast.value?.text)),
    );
  };
  const field = {
    value: text,
    onInput: (event: Event) => setText((event.currentTarget as HTMLInputElement).value),
  };
  return (
    <dialog ref={dialog} aria-label={question.title} onClose={onClose}>
      <form onSubmit={answer}>
        <h2>{question.title}</h2>
        <label>
          {question.label}
          {question.isLong ? <textarea rows={8} {...field} /> : <input required {...field} />}
        </label>
        <ErrorText error={error} />
        <div class="toolbar">
          {Object.keys(question.answers).map((name, i) => (
            <button key={name} class={i === 0 ? "primary" : undefined}>
              {name}
            </button>
          ))}
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** A button that asks for one text. */
export function AskButton({ text, question }: { text: string; question: Question }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <button onClick={() => setIsOpen(true)}>{text}</button>
      {isOpen && <QuestionDialog question={question} onClose={() => setIsOpen(false)} />}
    </>
  );
}

export function Toasts() {
  const shown = toast.value;
  const dismiss = () => (toast.value = undefined);
  useEffect(() => {
    const timer = shown?.isError ? undefined : setTimeout(dismiss, 10_000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status">
      {shown && (
        <div class={shown.isError ? "toast failure" : "toast"}>
          <span>{shown.text}</span>
          {shown.undo && <button onClick={shown.undo}>Undo</button>}
          <IconButton icon="close" label="Dismiss" onClick={dismiss} />
        </div>
      )}
    </div>
  );
}
