import { namedCall } from './arguments.js';
import type { Connection } from './connection.js';
import { Job } from './job.js';
import type { JobResult } from './results.js';

/** What the subjects of `Metastore` share. Each subject extends the one before, in a file of its own. */
export abstract class BaseClient {
  protected constructor(protected readonly connection: Connection) {}

  /** Runs PostgreSQL SQL on this connection: `begin`, a temporary table for `copyTable`, a catalog query. */
  sql<Row = Record<string, unknown>>(text: string, parameters: readonly unknown[] = []): Promise<Row[]> {
    return this.connection.rows(text, parameters);
  }

  /** Closes the connection. Submitted jobs go on. */
  close(): Promise<void> {
    return this.connection.close();
  }

  protected async submit<Result extends JobResult>(
    call: string,
    parameters: unknown[],
  ): Promise<Job<Result>> {
    return new Job(this.connection, await this.connection.call<number>(call, parameters));
  }

  protected submitNamed<Result extends JobResult>(
    name: string,
    values: Record<string, unknown>,
  ): Promise<Job<Result>> {
    return this.submit(...namedCall(name, values));
  }
}
