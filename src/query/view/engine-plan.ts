import type { Node, SelectStmt } from 'libpg-query';
import { ExpressionTranslator } from '../predicate/expression.js';
import { sqlOf } from '../predicate/literals.js';
import { connect } from '../predicate/logic.js';
import { INTEGERS, isConstant } from '../predicate/operand.js';
import { unsupported } from '../predicate/refusals.js';
import { SORTABLE } from './aggregates.js';
import { GroupTranslator, isAggregate, withFixedScale } from './groups.js';
import { columnOutput, operandOutput, type Output } from './outputs.js';
import type { TableRead } from './snapshot.js';
import { targetsOf } from './statement.js';
import type { TableScope } from './table-scope.js';
import { conjunctsOf, nodesIn } from './tree.js';

/** A whole statement in DuckDB's terms. */
export interface EnginePlan {
  where: TableRead['where'];
  outputs: Output[];
  /** All that follows the select list, given the FROM and WHERE clauses that read the table. */
  clauses(source: string): string;
}

/** Translates a SELECT of one table, or throws if any part might mean something else in DuckDB. */
export async function planForEngine(select: SelectStmt, scope: TableScope): Promise<EnginePlan> {
  const targets = targetsOf(select);
  const rows = new ExpressionTranslator(scope.context, scope.resolve);
  const groups = isGrouped(select) ? new GroupTranslator(scope) : undefined;
  for (const key of select.groupClause ?? []) await groups?.addKey(byPosition(key, targets));
  const translator = groups ?? rows;

  const outputOf = async (node: Node): Promise<Output> => {
    if (!groups && 'ColumnRef' in node) return columnOutput(scope.resolve(node.ColumnRef));
    const average = await groups?.averageOutput(node);
    if (average) return average;
    const operand = withFixedScale(await translator.operand(node), node);
    if ([...SORTABLE, 'unknown'].includes(operand.type)) return operandOutput(operand);
    throw unsupported(`a computed ${operand.type}`);
  };
  const [conditions, outputs, having, order, limit, offset] = await Promise.all([
    Promise.all(conjunctsOf(select.whereClause).map((node) => rows.condition(node))),
    Promise.all(targets.map(outputOf)),
    select.havingClause && translator.condition(select.havingClause),
    Promise.all((select.sortClause ?? []).map((node) => sortKey(node, targets, translator))),
    rowCount('limit', select.limitCount, rows),
    rowCount('offset', select.limitOffset, rows),
  ]);
  if (select.limitOption === 'LIMIT_OPTION_WITH_TIES') throw unsupported('WITH TIES');
  const tail = [
    having && `where ${having.sql}`,
    order.length > 0 && `order by ${order.join()}`,
    limit,
    offset,
  ];
  return {
    where: connect('and', conditions),
    outputs,
    clauses: (source) => [groups?.groupsSql(source) ?? source, ...tail].filter(Boolean).join(' '),
  };
}

function isGrouped(select: SelectStmt): boolean {
  return Boolean(select.groupClause ?? select.havingClause) || nodesIn(select, 'FuncCall').some(isAggregate);
}

/** In GROUP BY and ORDER BY, a bare integer stands for an item of the select list. */
function byPosition(node: Node | undefined, targets: readonly Node[]): Node {
  const target = node && 'A_Const' in node ? targets[(node.A_Const.ival?.ival ?? 0) - 1] : node;
  if (target) return target;
  throw unsupported('a position outside the select list');
}

async function sortKey(
  node: Node,
  targets: readonly Node[],
  translator: ExpressionTranslator,
): Promise<string> {
  if (!('SortBy' in node) || node.SortBy.useOp) throw unsupported('ORDER BY with USING');
  const { sortby_dir: direction, sortby_nulls: nulls } = node.SortBy;
  const key = await translator.operand(byPosition(node.SortBy.node, targets));
  if (!SORTABLE.includes(key.type)) throw unsupported(`ordering by ${key.type}`);
  const isDescending = direction === 'SORTBY_DESC';
  const areNullsFirst = nulls === 'SORTBY_NULLS_DEFAULT' ? isDescending : nulls === 'SORTBY_NULLS_FIRST';
  return `${sqlOf(key)} ${isDescending ? 'desc' : 'asc'} nulls ${areNullsFirst ? 'first' : 'last'}`;
}

async function rowCount(
  clause: 'limit' | 'offset',
  node: Node | undefined,
  translator: ExpressionTranslator,
): Promise<string | undefined> {
  const count = await translator.operand(node);
  if (isConstant(count) && count.value === null) return undefined;
  if (isConstant(count) && INTEGERS.includes(count.type) && /^\d{1,15}$/.test(count.value ?? '')) {
    return `${clause} ${count.value ?? ''}`;
  }
  throw unsupported(`this ${clause}`);
}
