import assert from 'node:assert/strict';

/** Takes the executor's second look at each file out of the installed catalog, to show that the checks notice. */
export async function removeReferenceCheck(rig) {
  const check = 'and is_referenced(table_id, path)';
  const [definition] = await rig.column(
    `select pg_get_functiondef('metastore_private.next_removals'::regproc)`,
  );
  assert(definition.includes(check), `next_removals no longer has "${check}"`);
  await rig.rows(definition.replace(check, 'and false'));
}
