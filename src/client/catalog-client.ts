import { refuseUnknownKeys } from './arguments.js';
import { IcebergClient } from './iceberg-client.js';
import type * as Options from './options.js';

/** Who may use the catalog's objects, their removal, and the catalog as a whole. */
export abstract class CatalogClient extends IcebergClient {
  async mgrant(grant: Options.Grant, options: Options.GrantOptions = {}): Promise<void> {
    refuseUnknownKeys(options, ['withGrantOption']);
    const { withGrantOption = false } = options;
    await this.connection.call('mgrant($1, $2, $3, $4, $5)', [...partsOf(grant), withGrantOption]);
  }

  async mrevoke(grant: Options.Grant, options: Options.RevokeOptions = {}): Promise<void> {
    refuseUnknownKeys(options, ['grantOptionOnly']);
    const { grantOptionOnly = false } = options;
    await this.connection.call('mrevoke($1, $2, $3, $4, $5)', [...partsOf(grant), grantOptionOnly]);
  }

  /** Refused while a table or a file is on it. */
  async removeStorage(name: string): Promise<void> {
    await this.connection.call('remove_storage($1)', [name]);
  }

  /** Refused while it has tables. */
  async removeSchema(name: string): Promise<void> {
    await this.connection.call('remove_schema($1)', [name]);
  }

  /** Leaves the folder's files where they are. */
  async removeFolder(name: string): Promise<void> {
    await this.connection.call('remove_folder($1)', [name]);
  }

  /** Reports the catalog's version. With `force` it resets a catalog that has no tables. */
  async init(options: Options.InitOptions = {}): Promise<string> {
    refuseUnknownKeys(options, ['force']);
    return this.connection.call('init($1)', [options.force ?? false]);
  }

  /** The name and version of the installed catalog. */
  pgproBuild(): Promise<string> {
    return this.connection.call('pgpro_build()');
  }
}

function partsOf(grant: Options.Grant): string[] {
  refuseUnknownKeys(grant, ['privilege', 'objectType', 'objectName', 'role']);
  return [grant.privilege, grant.objectType, grant.objectName, grant.role];
}
