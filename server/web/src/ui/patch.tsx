/** A unified diff, with its added and removed lines coloured. */
export function Patch({ text }: { text: string }) {
  const kindOf = (line: string) =>
    /^(diff |index |--- |\+\+\+ |@@)/.test(line)
      ? "hunk"
      : { "+": "added", "-": "removed" }[line.charAt(0)];
  return (
    <pre class="source" tabIndex={0}>
      {text.split("\n").map((line, i) => (
        <span key={i} class={kindOf(line)}>
          {line}
          {"\n"}
        </span>
      ))}
    </pre>
  );
}
