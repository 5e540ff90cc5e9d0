import { checkSyntax, isJsonObject, own } from '@millrace/flow';
import { SaxesParser } from 'saxes';
import { ImportRefusal } from '../importer.ts';

const MAX_XML_DEPTH = 120;

/** A part of an export. Templates and definitions name most things alike, so one reader serves both through this. */
export interface Tree {
  /** Undefined for null, and for what holds other things. */
  readonly value: string | undefined;
  /** The items of a list, or the one thing of this name. */
  all(name: string): Tree[];
  /** What a map of this name holds. */
  entries(name: string): [string, Tree | undefined][];
}

export const childOf = (tree: Tree | undefined, name: string): Tree | undefined => tree?.all(name)[0];

export const textOf = (tree: Tree | undefined, name: string): string | undefined => childOf(tree, name)?.value;

class JsonTree implements Tree {
  constructor(private readonly json: unknown) {}

  get value(): string | undefined {
    return typeof this.json === 'object' ? undefined : String(this.json);
  }

  private at(name: string): unknown {
    return isJsonObject(this.json) ? own(this.json, name) : undefined;
  }

  all(name: string): Tree[] {
    return [this.at(name) ?? []].flat().map((item) => new JsonTree(item));
  }

  entries(name: string): [string, Tree][] {
    const map = this.at(name) ?? {};
    if (typeof map !== 'object')
      throw new ImportRefusal('damaged_export', `"${name}" should be an object. Export it again.`);
    return Object.entries(map).map(([key, item]) => [key, new JsonTree(item)]);
  }
}

class XmlTree implements Tree {
  readonly children: XmlTree[] = [];
  text = '';

  constructor(readonly name: string) {}

  get value(): string | undefined {
    return this.children.length > 0 ? undefined : this.text;
  }

  all(name: string): Tree[] {
    return this.children.filter((child) => child.name === name);
  }

  entries(name: string): [string, Tree | undefined][] {
    return (childOf(this, name)?.all('entry') ?? []).map((entry) => [
      textOf(entry, 'key') ?? '',
      childOf(entry, 'value'),
    ]);
  }
}

export function jsonTree(text: string): Tree {
  const { fatal } = checkSyntax(text);
  if (fatal) throw new ImportRefusal(fatal.code, `Line ${fatal.line}, column ${fatal.column}: ${fatal.message}`);
  return new JsonTree(JSON.parse(text));
}

/** The document, whose one child is the root element. */
export function xmlTree(text: string): Tree {
  const document = new XmlTree('');
  const open = [document];
  const parser = new SaxesParser();
  let isRead = false;
  const refuse = (code: string, message: string): never => {
    throw new ImportRefusal(code, `Line ${parser.line}, column ${parser.column}: ${message}`);
  };
  const append = (part: string): void => {
    (open.at(-1) as XmlTree).text += part;
  };
  parser.on('doctype', () =>
    refuse('xml_doctype', 'It has a DOCTYPE, whose entities could bring in other files. NiFi writes none: remove it.'),
  );
  parser.on('error', ({ message }) => {
    const reason = isRead ? 'It ends too early: was it cut off?' : message.replace(/^\d+:\d+: /, 'The parser found: ');
    refuse('invalid_xml', `This is not valid XML. ${reason}`);
  });
  parser.on('opentag', ({ name }) => {
    const element = new XmlTree(name);
    open.at(-1)?.children.push(element);
    if (open.push(element) <= MAX_XML_DEPTH) return;
    refuse('too_deep', `This is nested more than ${MAX_XML_DEPTH} levels deep, which is the limit.`);
  });
  parser.on('closetag', () => open.pop());
  parser.on('text', append);
  parser.on('cdata', append);
  parser.write(text);
  isRead = true;
  parser.close();
  return document;
}
