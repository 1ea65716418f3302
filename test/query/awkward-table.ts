/** Columns as [name, catalog type, values]. Each value is spelt so that PostgreSQL and DuckDB both read it. */
export const AWKWARD_COLUMNS = [
  ['tiny', 'int8', ['-128', '0', '1', '127']],
  ['small', 'int16', ['-32768', '-1', '0', '7', '32767']],
  ['i', 'int32', ['-2147483648', '-7', '-1', '0', '2', '16777217', '2147483647']],
  ['big', 'int64', ['-9223372036854775808', '0', '3', '9007199254740993', '9223372036854775807']],
  ['huge', 'uint64', ['0', '2', '18446744073709551615']],
  ['price', 'decimal(10,2)', ['-99999999.99', '-2.50', '0.00', '0.10', '2.50', '9.99']],
  ['wide', 'decimal(38,10)', ['-0.0000000001', '0.1', '9999999999999999999999999999.9999999999']],
  ['r', 'float32', ['NaN', '-Infinity', '-0', '0.1', '2.5', '16777216', '3e38', '1e-40']],
  ['d', 'float64', ['NaN', 'Infinity', '0', '0.1', '-2.5', '2147483647.4', '1e308', '5e-324']],
  [
    's',
    'varchar',
    [
      '',
      'a',
      'A',
      'ab',
      'a%',
      'a\\b',
      'a\nb',
      ' a ',
      "it's",
      'é',
      'É',
      '😀',
      'e\u0301',
      `${'z'.repeat(300)}a`,
    ],
  ],
  ['flag', 'boolean', ['true', 'false']],
  ['day', 'date', ['1969-12-31', '2024-02-29', '2025-03-30', '2025-10-26', '9999-12-31', '-infinity']],
  [
    'ts',
    'timestamp',
    [
      '1969-12-31 23:59:59.5',
      '2025-03-30 02:30:00',
      '2025-03-30 03:00:00',
      '2025-10-26 02:30:00',
      '1500-01-01 00:00:00',
      'infinity',
    ],
  ],
  [
    'tz',
    'timestamptz',
    [
      '2024-12-31 23:30:00+00',
      '2025-03-30 01:15:00+00',
      '2025-10-26 00:30:00+00',
      '2025-10-26 01:30:00+00',
      '1930-06-01 23:00:00+00',
      '9999-07-01 22:30:00+00',
    ],
  ],
  ['clock', 'time', ['00:00:00', '12:30:00.5', '23:59:59.999999']],
  ['span', 'interval', ['1 month', '30 days', '25 hours', '1 year 1 day 00:00:01.5']],
  ['u', 'uuid', ['00000000-0000-0000-0000-000000000001', 'ffffffff-0000-0000-0000-000000000000']],
  ['bytes', 'blob', ['', 'a', 'ab']],
];

const ROW_COUNT = 60;

/** A SELECT of the rows, with an `id` from 0. `spell` names a catalog type in the dialect at hand. */
export function awkwardRows(spell) {
  const rows = Array.from({ length: ROW_COUNT }, (_, id) => {
    const cells = AWKWARD_COLUMNS.map(([name, type, values], index) => {
      const value = values[(id + Math.floor(id / 7) * index) % (values.length + 1)];
      const literal = value === undefined ? 'null' : `'${value.replaceAll("'", "''")}'`;
      return `cast(${literal} as ${spell(type)}) as "${name}"`;
    });
    return `select ${id} as id, ${cells.join(', ')}`;
  });
  return rows.join(' union all ');
}
