import type { HeadObjectOutput } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { MOVE_SOURCE_MISSING, MOVE_TARGET_TAKEN } from '../bulk.js';
import { requireKey } from '../keys.js';
import type { Move } from '../storage.js';
import { headObject, objectAt, type S3Root } from './client.js';

/** Well under the 5 GB that one copy may take, and enough for a 5 TB object in 10,000 parts. */
const PART_BYTES = 1024 ** 3;
const PARTS_IN_FLIGHT = 4;

/** A copy's own ETag may differ from its source's, so the copy carries the source's too. */
const SOURCE_ETAG = 'source-etag';

/** The first half of a move. Once it returns, the source may be deleted. */
export async function copyForMove(root: S3Root, move: Move, partBytes = PART_BYTES): Promise<void> {
  if (requireKey(move.from) === requireKey(move.to)) throw new Error(MOVE_TARGET_TAKEN);
  // The source is asked first: if another attempt has just deleted it, its copy is there by now.
  const source = await headObject(root, move.from);
  const target = await headObject(root, move.to);
  if (target) {
    if (source && !isCopyOf(source, target)) throw new Error(MOVE_TARGET_TAKEN);
  } else if (!source) {
    throw new Error(MOVE_SOURCE_MISSING);
  } else if ((source.ContentLength ?? 0) > partBytes) {
    await copyInParts(root, move, source, partBytes);
  } else {
    const request = { ...origin(root, move, source), ...destination(root, move, source) };
    await root.client.copyObject({ ...request, MetadataDirective: 'REPLACE' });
  }
}

function isCopyOf(source: HeadObjectOutput, target: HeadObjectOutput): boolean {
  return source.ETag !== undefined && [target.ETag, target.Metadata?.[SOURCE_ETAG]].includes(source.ETag);
}

function origin(root: S3Root, move: Move, source: HeadObjectOutput) {
  const segments = `${root.bucket}/${root.prefix}${move.from}`.split('/');
  return { CopySource: segments.map(encodeURIComponent).join('/'), CopySourceIfMatch: source.ETag };
}

function destination(root: S3Root, move: Move, source: HeadObjectOutput) {
  const Metadata = { ...source.Metadata, [SOURCE_ETAG]: source.ETag ?? '' };
  return { ...objectAt(root, move.to), ContentType: source.ContentType, Metadata };
}

async function copyInParts(
  root: S3Root,
  move: Move,
  source: HeadObjectOutput,
  partBytes: number,
): Promise<void> {
  const sizeBytes = source.ContentLength ?? 0;
  const { UploadId } = await root.client.createMultipartUpload(destination(root, move, source));
  const upload = { ...objectAt(root, move.to), UploadId };
  const copyPart = async (_: unknown, index: number) => {
    const { CopyPartResult } = await root.client.uploadPartCopy({
      ...upload,
      ...origin(root, move, source),
      PartNumber: index + 1,
      CopySourceRange: `bytes=${index * partBytes}-${Math.min((index + 1) * partBytes, sizeBytes) - 1}`,
    });
    return { PartNumber: index + 1, ETag: CopyPartResult?.ETag };
  };
  try {
    const slots = Array.from({ length: Math.ceil(sizeBytes / partBytes) });
    const Parts = await pMap(slots, copyPart, { concurrency: PARTS_IN_FLIGHT });
    await root.client.completeMultipartUpload({ ...upload, MultipartUpload: { Parts } });
  } catch (error) {
    // The first error is the one to report; an upload that stays is found by its listing.
    await root.client.abortMultipartUpload(upload).catch(() => undefined);
    throw error;
  }
}
