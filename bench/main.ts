// Usage: npm run bench [-- NAME...]
import { availableParallelism } from 'node:os';
import { compact, compactTenfold } from './compact.js';
import { compactPartitions } from './compact-partitions.js';
import { deleteLocal } from './delete-local.js';
import { iceberg } from './iceberg.js';
import { largeExpiry } from './large-expiry.js';
import { formatFigure, ROUNDS, type Benchmark } from './support/measure.js';
import { sweepMemory } from './sweep-memory.js';
import { tableHealth } from './table-health.js';
import { views } from './views.js';

const BENCHMARKS: Record<string, Benchmark> = {
  compact,
  'compact-partitions': compactPartitions,
  'compact-tenfold': compactTenfold,
  'delete-local': deleteLocal,
  iceberg,
  'large-expiry': largeExpiry,
  'sweep-memory': sweepMemory,
  'table-health': tableHealth,
  views,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const chosen = names.flatMap((name) => BENCHMARKS[name] ?? []);
if (chosen.length < names.length) {
  console.error(`Unknown benchmark. Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores; times are medians of ${ROUNDS} runs`);
for (const benchmark of chosen) {
  console.log(`\n${benchmark.title}`);
  for (const figure of await benchmark.run()) console.log(formatFigure(figure));
}
