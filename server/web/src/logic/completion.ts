import { titleOf } from "./fields";

export interface Completion {
  /** The range of the text that a choice replaces. */
  from: number;
  to: number;
  choices: string[];
}

const MOST_CHOICES = 8;
const STATUSES = ["running", "finished", "failed", "killed", "lost"];

/** What could be written at the caret of a filter: a field, or a status after "status =". */
export function complete(text: string, caret: number, fields: readonly string[]): Completion {
  const before = text.slice(0, caret);
  const word = /[^\s()=!<>~,]*$/.exec(before)?.[0] ?? "";
  const from = caret - word.length;
  const context = before.slice(0, from);
  const wantsField = /(^|\b(and|or|not)\s)[\s(]*$/i.test(context);
  const wantsStatus = /\bstatus\s*!?=\s*$/.test(context);
  const candidates = wantsStatus ? STATUSES : wantsField && word ? fields : [];

  const typed = word.toLowerCase();
  const matching = candidates.filter((one) => one !== word && one.toLowerCase().includes(typed));
  const startsSo = (one: string) => Number(titleOf(one).toLowerCase().startsWith(typed));
  const choices = matching.sort((a, b) => startsSo(b) - startsSo(a)).slice(0, MOST_CHOICES);
  return {
    from,
    to: caret + (/^[^\s()=!<>~,]*/.exec(text.slice(caret))?.[0].length ?? 0),
    choices,
  };
}
