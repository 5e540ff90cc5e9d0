import { stringify } from '@millrace/records';
import { type Step, Unconvertible } from './conversion.ts';
import { FILE_SOURCE, getsMany } from './grain.ts';
import type { Part } from './part.ts';

const SUBJECT = /\$\{\s{0,20}'?([\w.-]{1,200})'?\s{0,20}[:}]/g;
/** What NiFi and its processors say of a FlowFile, and nothing here says of a record. */
const NIFI_ONLY =
  /^(path|absolute\.path|fileSize|entryDate|lineageStartDate|mime\.type|record\.count|tablename|kafka\.(timestamp|count)|mqtt\.(?!topic$).+|(s3|sftp|executesql|querydbtable|generatetablefetch|text\.line|merge|fragment|segment|invokehttp|restlistener|elasticsearch)\..+|file\.(?!name$).+|http\.(request|remote|headers|param|context|query\.string).*)$/;
const FROM_ENVIRONMENT = /^([A-Z][A-Z\d_]+|(user|java|nifi)\.(home|dir|version|name))$/;
const NEW_EACH_TIME = /\b(now|UUID|nextInt|random)\(/;
const USES_DATES = /\b(format|formatInstant|toDate|toInstant)\(/;

/** Looks through the expressions of a converted part for what would silently give another value. */
export function checkMentions(part: Part, result: Step): void {
  if (result.type === 'Log' || result.type === 'Script') return;
  const text = stringify(result);
  if (USES_DATES.test(text)) part.differs("Dates are in UTC, and not in the server's zone, unless a zone is given.");
  if (result.type === 'UpdateAttribute' && NEW_EACH_TIME.test(text) && getsMany(part))
    part.differs('The time or a new id is taken for each record, and not once for a FlowFile.');
  const names = new Set(Array.from(text.matchAll(SUBJECT), ([, name = '']) => name));
  const doubtful = [...names].filter((name) => NIFI_ONLY.test(name) || FROM_ENVIRONMENT.test(name));
  if (doubtful.length === 0 && !names.has('file.name')) return;
  const upstream = part.around.graph.upstream(part.processor);
  const given = new Set(upstream.flatMap(({ properties }) => properties.map(({ key }) => key)));
  if (
    names.has('file.name') &&
    !given.has('filename') &&
    !upstream.some(({ type }) => FILE_SOURCE.test(type)) &&
    !FILE_SOURCE.test(part.type)
  )
    part.differs('Its records come from no file, so ${file.name} is empty. NiFi made up a name.');
  for (const name of doubtful.filter((it) => !given.has(it))) {
    if (NIFI_ONLY.test(name)) throw new Unconvertible(`It reads NiFi's attribute ${name}, which records do not have.`);
    part.differs(
      `\${${name}} is an attribute or a field, and never comes from the environment. Use a parameter for that.`,
    );
  }
}
