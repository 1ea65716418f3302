export function sumOf<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

/** Splits items, in order, into runs that weigh at most `maxWeight`. A heavier item gets a run of its own. */
export function packInOrder<Item>(
  items: readonly Item[],
  maxWeight: number,
  weightOf: (item: Item) => number,
): Item[][] {
  const runs: Item[][] = [];
  let weight = Infinity;
  for (const item of items) {
    if (weight + weightOf(item) > maxWeight) {
      runs.push([]);
      weight = 0;
    }
    runs.at(-1)?.push(item);
    weight += weightOf(item);
  }
  return runs;
}

/** Groups in order of first appearance. Node 20 has no `Map.groupBy`. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}
