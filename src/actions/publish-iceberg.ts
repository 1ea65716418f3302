import { describePublication } from '../catalog/publications.js';
import { describeTable } from '../catalog/tables.js';
import { tableIdOf, type Action } from './action.js';
import { publishTable } from './publish/publish-table.js';
import { openTable } from './shared/open-table.js';

/** The first publication of a table. */
export const publishIceberg: Action = async (job) => {
  await publish(job);
  return (
    (await describePublication(job.attempt, tableIdOf(job))) ?? { note: 'The table is no longer published.' }
  );
};

/** The publication that follows each change. */
export const publish: Action = async (job) => {
  const isVacuumed = !(await describeTable(job.attempt, tableIdOf(job)));
  if (!isVacuumed) await publishTable(job, await openTable(job, tableIdOf(job)));
  return {};
};
