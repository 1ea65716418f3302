import { refuseUnknownKeys } from './arguments.js';
import { CatalogClient } from './catalog-client.js';
import type { Job } from './job.js';
import type * as Maintenance from './maintenance-types.js';
import type { TableOptions } from './options.js';

/** The calls that keep tables tidy without a person, and say when one is needed. */
export abstract class MaintenanceClient extends CatalogClient {
  /** Runs the actions that are due, in their fixed order, and changes no current row. */
  async maintain(options: Maintenance.MaintainOptions = {}): Promise<Job<Maintenance.MaintainResult>> {
    refuseUnknownKeys(options, ['table', 'actions', 'dryRun']);
    return this.submitNamed('maintain', {
      table_name: options.table,
      actions: options.actions,
      dry_run: options.dryRun,
    });
  }

  /** The job fails if anything is wrong, and its files say what. It repairs nothing. */
  async verify(options: Maintenance.VerifyOptions = {}): Promise<Job<Maintenance.VerifyResult>> {
    refuseUnknownKeys(options, ['table', 'deep']);
    return this.submitNamed('verify', { table_name: options.table, deep: options.deep });
  }

  /** Has the workers run an action at the times of a cron expression. Resolves to the first of them. */
  async schedule(
    name: string,
    cron: string,
    action: Maintenance.ScheduledAction,
    options: Maintenance.ScheduleOptions = {},
  ): Promise<string> {
    refuseUnknownKeys(options, ['arguments', 'timeZone']);
    const parameters = [name, cron, action, JSON.stringify(options.arguments), options.timeZone];
    return this.connection.call('schedule($1, $2, $3, $4, $5)', parameters);
  }

  /** A job that the schedule has started goes on. */
  async unschedule(name: string): Promise<void> {
    await this.connection.call('unschedule($1)', [name]);
  }

  /** The soonest first. */
  schedules(): Promise<Maintenance.Schedule[]> {
    return this.sql('select * from metastore.schedules order by next_run_at, name');
  }

  /** By name. `table` is spelt as in the view, and an unknown one gives no row. */
  async tableHealth(options: TableOptions = {}): Promise<Maintenance.TableHealth[]> {
    refuseUnknownKeys(options, ['table']);
    const rows = await this.sql<Omit<Maintenance.TableHealth, 'deleted_share'> & { deleted_share: string }>(
      `select * from metastore.table_health
       where $1::text is null or lower(table_name) in (lower($1), regexp_replace(lower($1), '^main\\.', ''))
       order by table_name`,
      [options.table],
    );
    return rows.map((row) => ({ ...row, deleted_share: Number(row.deleted_share) }));
  }

  /** What needs a person, each with its next step. Empty when all is well. */
  problems(): Promise<Maintenance.Problem[]> {
    return this.sql('select * from metastore.problems order by problem, job_id desc, table_name, detail');
  }
}
