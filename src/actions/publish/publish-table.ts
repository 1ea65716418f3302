import { Interruption } from '../../catalog/attempt.js';
import {
  commitPublication,
  pendingPublication,
  type Publication,
  type WrittenPublication,
} from '../../catalog/publications.js';
import { admitLayout, type NameMapping } from '../../iceberg/in-place.js';
import { encodeTableMetadata } from '../../iceberg/table-metadata.js';
import type { Job } from '../action.js';
import { discardOwnLeftovers } from '../shared/leftovers.js';
import { uriOf, type OpenTable } from '../shared/open-table.js';
import { TableWriter } from '../shared/table-writer.js';
import { writeSnapshot } from './write-snapshot.js';

/**
 * Brings a table's Iceberg metadata up to date, one snapshot at a time; does nothing if it is not
 * published. Any job may call it: of two that publish the same step, one commits and one looks again.
 */
export async function publishTable(job: Job, table: OpenTable): Promise<void> {
  const { attempt } = job;
  for (;;) {
    const publication = await pendingPublication(attempt, table.id);
    if (!publication) return;
    const writer = await TableWriter.declare(job, table);
    try {
      const written = await writeMetadata(job, table, writer, publication);
      await job.reach('written');
      if (await commitPublication(attempt, writer.intent, written)) {
        await job.reach('committed');
        continue;
      }
    } catch (error) {
      // A file to be copied may have been trimmed away, after another publisher had moved on.
      if (
        error instanceof Interruption ||
        (await pendingPublication(attempt, table.id))?.version === publication.version
      )
        throw error;
    }
    await discardOwnLeftovers(job, writer.intent);
  }
}

async function writeMetadata(
  job: Job,
  table: OpenTable,
  writer: TableWriter,
  publication: Publication,
): Promise<WrittenPublication> {
  const { shape, next, version } = publication;
  const { nameMapping, copiedLayoutIds } = admitLayouts(publication);
  const snapshot = next
    ? await writeSnapshot({ job, table, writer, publication, copiedLayoutIds }, next)
    : undefined;
  const snapshots = [
    ...publication.snapshots,
    ...(snapshot ? [{ ...snapshot, manifestListPath: snapshot.manifestList.path }] : []),
  ];

  const metadata = await writer.storeMetadata(
    '.metadata.json',
    encodeTableMetadata({
      uuid: publication.uuid,
      location: uriOf(table, '').slice(0, -1),
      lastFieldId: publication.lastFieldId,
      partitionFieldIds: shape.partitionFieldIds,
      nameMapping,
      schemas: [
        ...publication.schemas.filter(({ id }) => id !== shape.schemaId),
        { id: shape.schemaId, columns: shape.columns },
      ],
      snapshots: snapshots.map((each) => ({ ...each, manifestListUri: uriOf(table, each.manifestListPath) })),
    }),
    // Trino refuses a name that does not start with a version number.
    `${String(snapshots.at(-1)?.id).padStart(5, '0')}-`,
  );
  return { version, nameMapping, metadata, snapshot, snapshotIds: snapshots.map(({ id }) => id) };
}

/** Older layouts come first, so that they keep the names that they need. */
function admitLayouts({ layouts, shape, nameMapping: stored }: Publication): {
  nameMapping: NameMapping;
  copiedLayoutIds: number[];
} {
  let nameMapping = stored as NameMapping;
  const copiedLayoutIds: number[] = [];
  for (const [id, layout] of Object.entries(layouts)) {
    const admitted = admitLayout(nameMapping, layout, shape.columns);
    nameMapping = admitted.mapping;
    if (!admitted.readsInPlace) copiedLayoutIds.push(Number(id));
  }
  return { nameMapping, copiedLayoutIds };
}
