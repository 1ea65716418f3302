import type { LaidOutColumn, Layout } from '../model.js';
import { type FooterColumn, isUnusual } from './footer-schema.js';
import type { Footer } from './footer.js';

/** Notes, while the footer is at hand, what would keep other engines from reading a user's file in place. */
export function withQuirks(layout: Layout, { columns }: Footer): Layout {
  const hasIds = columns.some(({ fieldIds }) => fieldIds.some((id) => id !== undefined));
  return layout.map((column, index) => {
    const stored = columns[index];
    const quirk = stored && quirkOf(column, stored, hasIds);
    return quirk ? { ...column, quirk } : column;
  });
}

function quirkOf(column: LaidOutColumn, stored: FooterColumn, hasIds: boolean): LaidOutColumn['quirk'] {
  if (stored.hasLegacyList || stored.leaves.some(isUnusual)) return 'unusual storage';
  if (!hasIds) return 'no ids';
  return stored.fieldIds.every((id, offset) => id === column.fieldId + offset) ? undefined : 'foreign ids';
}
