import { paginateListObjectsV2, type ListMultipartUploadsOutput } from '@aws-sdk/client-s3';
import { isCanonicalKey } from '../keys.js';
import type { StoredFile, UnfinishedUpload } from '../storage.js';
import type { S3Root } from './client.js';

/** Names are asked for URL-encoded, since XML cannot carry them all. Not every store obliges. */
function decodeName(page: { EncodingType?: string | undefined }, name = ''): string {
  return page.EncodingType === 'url' ? decodeURIComponent(name.replaceAll('+', ' ')) : name;
}

/** Skips names that no key can address, such as the `dir/` placeholders that consoles make. */
export async function* listObjects(root: S3Root, prefix: string): AsyncIterable<StoredFile> {
  const request = { Bucket: root.bucket, Prefix: root.prefix + prefix, EncodingType: 'url' as const };
  for await (const page of paginateListObjectsV2({ client: root.client }, request)) {
    for (const { Key, Size = 0, LastModified = new Date() } of page.Contents ?? []) {
      const key = decodeName(page, Key).slice(root.prefix.length);
      if (isCanonicalKey(key)) yield { key, sizeBytes: Size, modifiedAt: LastModified };
    }
  }
}

export async function* listUploads(root: S3Root, prefix: string): AsyncIterable<UnfinishedUpload> {
  const wanted = root.prefix + prefix;
  let isEmpty = true;
  for await (const upload of uploadsUnder(root, wanted, wanted)) {
    isEmpty = false;
    yield upload;
  }
  // MinIO takes a prefix for a whole name, and lists a directory's uploads only among the bucket's.
  if (isEmpty && wanted !== '') yield* uploadsUnder(root, wanted, undefined);
}

async function* uploadsUnder(root: S3Root, wanted: string, Prefix?: string): AsyncIterable<UnfinishedUpload> {
  let page: ListMultipartUploadsOutput | undefined;
  do {
    page = await root.client.listMultipartUploads({
      Bucket: root.bucket,
      Prefix,
      KeyMarker: page?.NextKeyMarker,
      UploadIdMarker: page?.NextUploadIdMarker,
    });
    for (const { Key = '', UploadId = '', Initiated = new Date() } of page.Uploads ?? []) {
      const key = Key.slice(root.prefix.length);
      if (Key.startsWith(wanted) && isCanonicalKey(key))
        yield { key, uploadId: UploadId, startedAt: Initiated };
    }
  } while (page.IsTruncated);
}
