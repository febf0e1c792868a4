// Markdown becomes elements, never HTML. Raw HTML stays text, and an image becomes a link.

import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren, h } from "preact";

const MOST_PARSED_CHARACTERS = 100_000;

function link(href: string, children: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

function render(tokens: Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map((token) => {
    switch (token.type) {
      case "heading":
        return <p class="heading">{render(token.tokens)}</p>;
      case "paragraph":
        return <p>{render(token.tokens)}</p>;
      case "blockquote":
      case "strong":
      case "em":
      case "del":
        return h(token.type, null, render(token.tokens));
      case "code":
        return <pre>{token.text}</pre>;
      case "codespan":
        return <code>{token.text}</code>;
      case "br":
      case "hr":
        return h(token.type, null);
      case "list":
        return h(
          token.ordered ? "ol" : "ul",
          { start: token.start || undefined },
          token.items.map((item) => (
            <li>
              {item.task && (item.checked ? "☑ " : "☐ ")}
              {render(item.tokens)}
            </li>
          )),
        );
      case "table":
        return (
          <table>
            {[token.header, ...token.rows].map((row) => (
              <tr>{row.map((cell) => h(cell.header ? "th" : "td", null, render(cell.tokens)))}</tr>
            ))}
          </table>
        );
      case "link":
        return link(token.href, render(token.tokens));
      case "image":
        return link(token.href, token.text || token.href);
      case "text":
        return token.tokens ? render(token.tokens) : token.raw;
      case "escape":
        return token.text;
      case "space":
        return null;
      default:
        return token.raw;
    }
  });
}

export function Markdown({ text }: { text: string }) {
  const isShort = text.length <= MOST_PARSED_CHARACTERS;
  return (
    <div class="markdown">
      {isShort ? render(Lexer.lex(text, { gfm: true, breaks: true })) : <pre>{text}</pre>}
    </div>
  );
}
