import { RecordError } from '@millrace/records';
import { type Handler, Parser } from 'htmlparser2';

/** The parser's time grows with the square of the depth. Browsers give up at 512. */
const MAX_DEPTH = 5000;

type Listener = Pick<Handler, 'onopentag'> & Partial<Pick<Handler, 'onclosetag' | 'ontext'>>;

/** One pass over a page. Every opened tag is closed. */
export function parseHtml(html: string, { onopentag, onclosetag, ontext }: Listener): void {
  let depth = 0;
  new Parser({
    onopentag(tag, attributes, isImplied) {
      if (++depth > MAX_DEPTH) throw new RecordError('html_too_deep', `Its tags are nested over ${MAX_DEPTH} deep.`);
      onopentag(tag, attributes, isImplied);
    },
    onclosetag(tag, isImplied) {
      depth--;
      onclosetag?.(tag, isImplied);
    },
    ontext,
  }).end(html);
}
