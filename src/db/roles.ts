import { sql } from 'kysely';
import { MetastoreError, SqlState } from '../errors.js';
import type { Database } from './database.js';
import { sqlStateOf } from './errors.js';

const ROLES = ['metastore_admin', 'metastore_reader'];
const UNIQUE_VIOLATION = '23505';

/** Roles belong to the cluster, so a migration of another database may be making them too. */
export async function createRoles(db: Database): Promise<void> {
  for (const role of ROLES) {
    const existing = await sql`select from pg_roles where rolname = ${role}`.execute(db);
    if (existing.rows.length > 0) continue;
    try {
      await sql`create role ${sql.id(role)} nologin`.execute(db);
    } catch (error) {
      const state = sqlStateOf(error);
      if (state === SqlState.nameInUse || state === UNIQUE_VIOLATION) continue;
      if (state !== SqlState.missingPrivilege) throw error;
      throw new MetastoreError(state, `permission denied to create role ${role}`, {
        detail: 'This login lacks CREATEROLE, and the role does not exist yet.',
        hint: `Have a superuser run: ${ROLES.map((name) => `CREATE ROLE ${name};`).join(' ')}`,
      });
    }
  }
}
