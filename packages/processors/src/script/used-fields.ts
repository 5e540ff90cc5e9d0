import { type AnyNode, type MemberExpression, type Property, parse } from 'acorn';
import { fullAncestor } from 'acorn-walk';

/** Ways to get at the record without naming it. */
const INDIRECT = /\b(arguments|eval|this|super|Function|prototype|__proto__|toJSON)\b|\\u/;
const ASSIGNING = /^(Assignment|Update|Rest|ArrayPattern|ObjectPattern|ForIn|ForOf)/;

function nameOf(key: MemberExpression['property'] | Property['key'], isComputed: boolean): string | undefined {
  if (key.type === 'Identifier') return isComputed ? undefined : key.name;
  return key.type === 'Literal' && typeof key.value === 'string' ? key.value : undefined;
}

function isSet(member: AnyNode, user: AnyNode): boolean {
  return ASSIGNING.test(user.type) && !('right' in user && user.right === member);
}

/** Notes what one mention of `record` does, and says whether it stays within named fields. */
function note(ancestors: AnyNode[], uses: Record<'named' | 'set' | 'deleted', Set<string>>): boolean {
  const [node, parent, ...outer] = ancestors.toReversed() as [AnyNode, AnyNode, ...AnyNode[]];
  if (parent.type === 'ReturnStatement') return !outer.some(({ type }) => type.includes('Function'));
  if (parent.type === 'VariableDeclarator' && parent.init === node && parent.id.type === 'ObjectPattern') {
    return parent.id.properties.every((it) => {
      const name = it.type === 'Property' ? nameOf(it.key, it.computed) : undefined;
      return name !== undefined && uses.named.add(name);
    });
  }
  if (parent.type !== 'MemberExpression' || parent.object !== node) return false;
  const name = nameOf(parent.property, parent.computed);
  const [member, user] = (outer[0]?.type === 'ChainExpression' ? outer : [parent, ...outer]) as [AnyNode, AnyNode];
  // A method gets the whole record.
  const isCalled = ('callee' in user && user.callee === member) || ('tag' in user && user.tag === member);
  if (name === undefined || isCalled) return false;
  uses.named.add(name);
  if (user.type === 'UnaryExpression' && user.operator === 'delete') uses.deleted.add(name);
  if (isSet(member, user)) uses.set.add(name);
  return true;
}

/** The only fields that the script can see or change, if the code shows which they are. It may also return the record. */
export function usedFields(code: string): Set<string> | undefined {
  if (INDIRECT.test(code)) return undefined;
  const uses = { named: new Set<string>(), set: new Set<string>(), deleted: new Set<string>() };
  let isLimited = true;
  try {
    const tree = parse(`'use strict'; ${code}`, { ecmaVersion: 'latest', allowReturnOutsideFunction: true });
    fullAncestor(tree, (node, _, ancestors) => {
      if (node.type === 'Identifier' && node.name === 'record') isLimited &&= note(ancestors, uses);
    });
  } catch {
    return undefined;
  }
  // A field that is deleted and set again moves behind all the others.
  const { named, set, deleted } = uses;
  return isLimited && ![...deleted].some((name) => set.has(name)) ? named : undefined;
}
