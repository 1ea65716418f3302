import type { JobInfo, JobState, Notice } from './results.js';

export interface ConnectOptions {
  /** A `postgres://` URL. Without one, the `PG*` environment variables apply. */
  connectionString?: string | undefined;
  /** Receives each NOTICE and WARNING: what a call did, how to undo it, or that no worker is running. */
  onNotice?: ((notice: Notice) => void) | undefined;
}

/** How to reach an S3 storage. Credentials come from the worker's environment. */
export interface StorageOptions {
  endpoint?: string | undefined;
  region?: string | undefined;
  force_path_style?: boolean | undefined;
  profile?: string | undefined;
}

export interface ParquetOptions {
  compression?: 'snappy' | 'zstd' | 'gzip' | 'lz4' | 'lz4_raw' | 'brotli' | 'uncompressed' | undefined;
  compression_level?: number | undefined;
  row_group_size?: number | undefined;
}

export interface LoadOptions {
  /** How to write the files: an object, JSON text, or the folder path of a JSON file. */
  parquet?: ParquetOptions | string | undefined;
}

export interface DryRunOptions {
  /** Report the same totals and files, and change nothing. */
  dryRun?: boolean | undefined;
}

export interface ExpireOnTimeOptions extends DryRunOptions {
  /** The first instant, included. Text keeps microseconds; a `Date` holds only milliseconds. */
  from?: string | Date | undefined;
  /** The last instant, included. At least one bound is required. */
  to?: string | Date | undefined;
  /** Without it, every table loses the loads in the range. */
  table?: string | undefined;
}

export interface DeleteExpiredFilesOptions extends DryRunOptions {
  table?: string | undefined;
}

export interface WaitOptions {
  /** Called at once, and again whenever the job's state or file counts change. */
  onProgress?: ((job: JobInfo) => void) | undefined;
  /** Milliseconds after which the wait gives up. The job goes on. */
  timeout?: number | undefined;
}

export interface ListJobsOptions {
  state?: JobState | undefined;
  limit?: number | undefined;
}

export interface ListSnapshotsOptions {
  table?: string | undefined;
  limit?: number | undefined;
}

export interface ListFilesOptions {
  /** The current snapshot by default. */
  snapshotId?: number | undefined;
}
