// Petroff's sequence of ten colours (arXiv:2107.02270), which stay apart under each common kind of
// colour blindness.
const PALETTE = [
  "#3f90da",
  "#ffa90e",
  "#bd1f01",
  "#94a4a2",
  "#832db6",
  "#a96b59",
  "#e76300",
  "#b9ac70",
  "#717581",
  "#92dadd",
] as const;

export function colorAt(index: number): string {
  return PALETTE[index % PALETTE.length] ?? PALETTE[0];
}

interface Colored {
  color: number;
  groupLabel: string;
}

export type ColorOf = (experiment: Colored) => string;

/** An experiment has its own colour, unless it is grouped. Groups take colours in their order. */
export function colorsOf(rows: readonly Colored[]): ColorOf {
  const groups = [...new Set(rows.map((row) => row.groupLabel))];
  return ({ color, groupLabel }) => {
    if (!groupLabel) return colorAt(color);
    if (!groups.includes(groupLabel)) groups.push(groupLabel);
    return colorAt(groups.indexOf(groupLabel));
  };
}
