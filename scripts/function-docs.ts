import { type FunctionReference, functionReference } from '@millrace/records/languages';

const MARK = '<!-- The rest of this page is written by `npm run schema`. -->';

function section(title: string, functions: FunctionReference[]): string {
  const tables = [...new Set(functions.map(({ group }) => group))].map((group) => {
    const rows = functions
      .filter((it) => it.group === group)
      .map(({ name, parameters, help }) => `| \`${name}(${parameters.join(', ')})\` | ${help} |`);
    return [`| ${group} | Gives |`, '|---|---|', ...rows].join('\n');
  });
  return [`## ${title}`, ...tables].join('\n\n');
}

/** The page on expressions, with its reference brought up to date. */
export function withFunctionDocs(page: string): string {
  const { expression, path } = functionReference();
  const sections = [section('RecordPath functions', path), section('Expression Language functions', expression)];
  return `${page.split(MARK)[0]}${MARK}\n\n${sections.join('\n\n')}\n`;
}
