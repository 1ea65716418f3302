import assert from 'node:assert/strict';

/** Takes a safety step out of the installed catalog, to show that the checks would notice its absence. */
export const SABOTAGES = {
  fence: [['hold_job', 'if not found then', 'if false then']],
  'reference-check': [['next_removals', 'and is_referenced(table_id, path)', 'and false']],
};

export async function sabotage(rig, name) {
  for (const [routine, step, without] of SABOTAGES[name]) {
    const [definition] = await rig.column('select pg_get_functiondef($1::regproc)', [
      `metastore_private.${routine}`,
    ]);
    assert(definition.includes(step), `${routine} no longer has "${step}"`);
    await rig.rows(definition.replace(step, without));
  }
}
