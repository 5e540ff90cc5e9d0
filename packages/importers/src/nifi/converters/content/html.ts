import { type Conversion, ITS_INPUT, Unconvertible } from '../../conversion.ts';
import type { Part } from '../../part.ts';

export function getHtmlElement(part: Part): Conversion {
  const output = part.choice('Output Type');
  if (output !== 'text' && output !== 'attribute')
    throw new Unconvertible("ExtractHtml gives an element's text or attribute, not its HTML.");
  part.expect(undefined, 'Prepend Element value');
  part.expect(undefined, 'Append Element value');
  part.skip('URL', 'Destination', 'HTML Character Encoding');
  const attribute = part.fixed('Attribute Name');
  const selector =
    part.required('CSS Selector') + (output === 'attribute' ? ` @${attribute?.replace(/^abs:/, '')}` : '');
  part.differs('It reads the page from the field "body", and puts each match in the field "HTMLElement".');
  const through = [{ name: 'A record for each match', type: 'Split', config: { path: 'HTMLElement' } }];
  return {
    type: 'ExtractHtml',
    config: { selectAll: { HTMLElement: selector }, extract: [] },
    outlets: {
      success: { through },
      'element not found': { through, by: 'empty' },
      'invalid html': 'failure',
      original: ITS_INPUT,
    },
  };
}
