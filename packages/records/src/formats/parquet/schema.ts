import type { SchemaElement, SchemaTree } from 'hyparquet';
import { type Group, hasType, isText, keyOf, leafSerializer, type Serializer, serialize } from './values.ts';
import { variantSerializer } from './variant.ts';

/** A node of a file's schema, and its path in the rows that the library gives. */
export interface Field {
  element: SchemaElement;
  path: string[];
  isInVariant: boolean;
}

/** All nodes below one, in the order of the file's schema. */
export function fieldsOf({ children }: SchemaTree, parent: string[] = [], isInVariant = false): Field[] {
  return children.flatMap((child, at) => {
    const { element } = child;
    const path = [...parent, keyOf(at)];
    return [{ element, path, isInVariant }, ...fieldsOf(child, path, isInVariant || hasType(element, 'VARIANT'))];
  });
}

/** What the library is told of a field: a name that is safe as a key, and no type but text that it would convert. */
export function rawElement({ element, path }: Field): SchemaElement {
  const named = { ...element, name: path.at(-1) as string };
  if (isText(element)) return named;
  const storage = element.type === 'INT96' && { type: 'FIXED_LEN_BYTE_ARRAY' as const, type_length: 12 };
  return { ...named, ...storage, converted_type: undefined, logical_type: undefined };
}

/** What comes before the value of a group's child. */
export const labelOf = ({ element }: SchemaTree, index: number): string =>
  `${index > 0 ? ',' : ''}${JSON.stringify(element.name)}:`;

/** `timesAsText` has the timestamp columns that are read as text. */
export function serializerOf(node: SchemaTree, timesAsText: Set<SchemaElement>): Serializer {
  const one = serializerOfOne(node, timesAsText);
  if (node.element.repetition_type !== 'REPEATED') return one;
  return (items: unknown[]) => `[${items.map((item) => serialize(one, item)).join(',')}]`;
}

function serializerOfOne(node: SchemaTree, timesAsText: Set<SchemaElement>): Serializer {
  const { element, children } = node;
  const [first] = children;
  if (!first) return leafSerializer(element, timesAsText.has(element));
  if (hasType(element, 'VARIANT')) return variantSerializer(node);
  const isWrapper = children.length === 1 && first.element.repetition_type === 'REPEATED';
  const isMap = isWrapper && (hasType(element, 'MAP') || hasType(element, 'MAP_KEY_VALUE'));
  const isList = isWrapper && hasType(element, 'LIST');
  const inner = first.children.length;
  // In older files the repeated group is the item itself.
  const wrapsItem = isList && inner === 1 && !/^array$|_tuple$/.test(first.element.name);
  if (wrapsItem || (isMap && (inner === 1 || inner === 2))) {
    // A map may have only keys. Its values are then null.
    const [key, value] = first.children.map((child) => serializerOf(child, timesAsText)) as [Serializer, Serializer];
    if (!isMap) return ({ c0 }: { c0: Group[] }) => `[${c0.map((item) => serialize(key, item.c0)).join(',')}]`;
    const label = (text: string): string => (text[0] === '"' ? text : JSON.stringify(text));
    return ({ c0 }: { c0: Group[] }) =>
      `{${c0.map((entry) => `${label(serialize(key, entry.c0))}:${serialize(value, entry.c1)}`).join(',')}}`;
  }
  const fields = children.map((child, at) => ({
    key: keyOf(at),
    label: labelOf(child, at),
    serializer: serializerOf(child, timesAsText),
  }));
  if (isList) return ({ c0 }: Group) => serialize(fields[0]?.serializer as Serializer, c0);
  return (group: Group) => {
    let text = '{';
    for (const { key, label, serializer } of fields) text += label + serialize(serializer, group[key]);
    return `${text}}`;
  };
}
