/** Reads page after page, each from the last row of the one before, until one is empty. */
export async function* pagesAfter<Row>(
  next: (last: Row | undefined) => Promise<Row[]>,
): AsyncGenerator<Row[]> {
  for (let rows = await next(undefined); rows.length > 0; rows = await next(rows.at(-1))) yield rows;
}
