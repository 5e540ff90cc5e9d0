import { Fault } from '@millrace/sdk';
import { compile, selectAll } from 'css-select';
import { DomHandler, ElementType } from 'htmlparser2';
import { parseHtml } from './parse.ts';
import { ReadableText } from './readable-text.ts';

export type Tree = DomHandler['root'];
type Node = Tree['children'][number];
export type Element = Extract<Node, { attribs: unknown }>;

export function treeOf(html: string): Tree {
  const tree = new DomHandler();
  parseHtml(html, {
    onopentag: (tag, attributes) => tree.onopentag(tag, attributes),
    onclosetag: () => tree.onclosetag(),
    ontext: (text) => tree.ontext(text),
  });
  return tree.root;
}

export function selector(text: string): (tree: Tree) => Element[] {
  try {
    const query = compile<Node | Tree, Element>(text);
    return (tree) => selectAll<Node | Tree, Element>(query, tree);
  } catch (error) {
    throw new Fault('bad_selector', `"${text}" is not a CSS selector: ${(error as Error).message}.`);
  }
}

/** The element's own tag does not hide its text: whoever selects a `<title>` or a `<script>` wants it. */
export function textOf(element: Element): string {
  const text = new ReadableText();
  const visit = (node: Node): void => {
    if (node.type === ElementType.Text) text.add(node.data);
    if (!('attribs' in node)) return;
    text.open(node.name, { ...node.attribs, role: undefined });
    for (const child of node.children) visit(child);
    text.close(node.name);
  };
  text.open(element.name === 'pre' ? 'pre' : 'div', {});
  for (const child of element.children) visit(child);
  return text.all();
}
