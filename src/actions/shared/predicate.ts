import { classifyFailure } from '../../catalog/attempt.js';
import { MetastoreError } from '../../errors.js';
import type { Column } from '../../model.js';
import { translatePredicate, type Predicate } from '../../query/predicate/translate-predicate.js';
import type { Job } from '../action.js';

/** The caller's settings that a predicate's meaning depends on. */
export interface PredicateLocale {
  timeZone: string;
  dateStyle: string;
}

/** PostgreSQL evaluates the constants, and losing it then must interrupt the job, not fail it. */
export async function translateForJob(
  { attempt, plan }: Job<PredicateLocale>,
  text: string,
  columns: Column[],
): Promise<Predicate> {
  try {
    return await translatePredicate(text, columns, {
      db: attempt.db,
      timeZone: plan.timeZone,
      dateStyle: plan.dateStyle,
    });
  } catch (error) {
    throw error instanceof MetastoreError ? error : classifyFailure(error);
  }
}
