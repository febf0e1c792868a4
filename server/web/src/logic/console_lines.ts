const MOST_LINES = 200_000;
const MOST_LINE_LENGTH = 10_000;

/** What a terminal would leave of a line: a progress bar's last state. */
function lastState(line: string): string {
  const shown = line.replace(/\r+$/, "");
  return shown.slice(shown.lastIndexOf("\r") + 1).slice(0, MOST_LINE_LENGTH);
}

/** The last lines of a console's output, which arrives in pieces that may end anywhere. */
export class ConsoleLines {
  private readonly decoder = new TextDecoder();
  private whole: string[] = [];
  private unfinished = "";
  isCut = false;

  append(bytes: Uint8Array): void {
    const lines = (this.unfinished + this.decoder.decode(bytes, { stream: true })).split("\n");
    const rest = lines.pop() ?? "";
    this.unfinished = lastState(rest) + (rest.endsWith("\r") ? "\r" : "");
    this.whole = this.whole.concat(lines.map(lastState));
    this.isCut ||= this.whole.length > MOST_LINES;
    this.whole = this.whole.slice(-MOST_LINES);
  }

  /** Ends the last line, as when its process has ended. */
  endLine(): void {
    if (this.unfinished) this.append(Uint8Array.of(10));
  }

  lines(): string[] {
    return this.unfinished ? [...this.whole, lastState(this.unfinished)] : this.whole;
  }
}
