import { own } from '@millrace/flow';
import { RecordError } from '@millrace/records';
import { onDemand } from '@millrace/records/languages';
import type { Document, Node } from 'slimdom';

/** The library's own declarations would bring the browser's types into the whole engine. */
type Evaluate = { ALL_RESULTS_TYPE: number } & ((...given: unknown[]) => (string | Node)[]);

const fontoxpath = onDemand<{ evaluateXPath: Evaluate }>('fontoxpath');
const slimdom = onDemand<typeof import('slimdom')>('slimdom');

/** The library's messages draw the place of a fault over several lines. */
function reasonOf(error: unknown): string {
  const lines = (error as Error).message.split('\n');
  const reason = lines.find((line) => /\b[A-Z]{4}\d{4}\b/.test(line)) ?? lines[0] ?? '';
  return reason
    .replace(/^Error: /, '')
    .replace(/\. Expected .*|\.$/, '')
    .slice(0, 300);
}

export function parseXml(text: string): Document {
  // No entity is ever defined, so none is fetched or expanded.
  if (/<!ENTITY\s/.test(text) && /<!DOCTYPE\s/.test(text))
    throw new RecordError('invalid_xml', 'The text defines entities, which are not read.');
  try {
    return slimdom().parseXmlDocument(text.replace(/^\ufeff/, ''));
  } catch (error) {
    const [reason, place = ''] = (error as Error).message.split('\n');
    throw new RecordError('invalid_xml', `The text is not XML: ${reason}. ${place.replace(/:$/, '.')}`.trim());
  }
}

export interface XPathOptions {
  namespaces: Record<string, string>;
  /** Gives an element as XML, and not as its text. */
  markup: boolean;
}

function evaluate(xpath: string, document: Document, namespaceResolver: (prefix: string) => string | null) {
  const { evaluateXPath } = fontoxpath();
  const options = { namespaceResolver, logger: { trace() {} } };
  return evaluateXPath(xpath, document, null, null, evaluateXPath.ALL_RESULTS_TYPE, options);
}

/** The text of each item that the path selects. */
export function select(xpath: string, document: Document, { namespaces, markup }: XPathOptions): string[] {
  // Numbers become text inside XPath, as it spells them.
  const spelled = `(${xpath}) ! (if (${markup}() and . instance of element()) then . else string(.))`;
  const uriOf = (prefix: string): string | null =>
    own(namespaces, prefix) ?? document.lookupNamespaceURI(prefix || null);
  try {
    const items = evaluate(spelled, document, uriOf);
    return items.map((item) => (typeof item === 'string' ? item : slimdom().serializeToWellFormedString(item)));
  } catch (error) {
    throw new RecordError('xpath_failed', `${xpath} cannot be evaluated: ${reasonOf(error)}.`);
  }
}

/** Undefined if its syntax and functions are right. A prefix may be one that only the documents declare. */
export function xpathProblem(xpath: string): string | undefined {
  try {
    evaluate(xpath, parseXml('<a/>'), (prefix) => (prefix ? `urn:${prefix}` : null));
  } catch (error) {
    if (/\bXPST\d/.test((error as Error).message)) return `This is not an XPath: ${reasonOf(error)}.`;
  }
  return undefined;
}
