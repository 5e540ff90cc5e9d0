import type { ProcessorType, ServiceType, SettingHints } from '@millrace/flow';
import { type Json, stringify } from '@millrace/records';
import type { Example, Registry } from '@millrace/sdk';

interface Setting extends SettingHints {
  type?: string;
  description?: string;
  default?: Json;
  enum?: Json[];
  items?: Setting;
  properties?: Record<string, Setting>;
  required?: string[];
}

const CATEGORIES: Record<ProcessorType['category'], string> = {
  source: 'Sources',
  transform: 'Transforms',
  lookup: 'Lookups',
  route: 'Routing',
  store: 'Stores',
};

const KINDS: Record<string, string> = {
  fieldPath: 'field path',
  filePath: 'file path',
  service: 'service id',
  code: 'JavaScript',
  json: 'JSON',
  uri: 'URI',
  string: 'text',
  array: 'list',
};

const code = (value: unknown): string => `\`${stringify(value)}\``;
const link = (type: string): string => `[${type}](#${type.toLowerCase()})`;
const fenced = (language: string, text: string): string => `\`\`\`${language}\n${text.trimEnd()}\n\`\`\``;

function table(header: string[], rows: string[][]): string {
  const cell = (text: string): string => text.replaceAll('|', '\\|').replaceAll('\n', ' ');
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.map(cell).join(' | ')} |`).join('\n');
}

function kindOf({ enum: choices, widget, type = 'json', items }: Setting): string {
  if (choices) return choices.map(code).join(', ');
  const kind = KINDS[widget ?? type] ?? widget ?? type;
  return items && kind === 'list' ? `list of ${kindOf(items)}` : kind;
}

function settingRows({ properties = {}, required = [] }: Setting, prefix = ''): string[][] {
  return Object.entries(properties).flatMap(([name, setting]) => {
    const unset = setting.default === undefined ? (setting.placeholder ?? '') : code(setting.default);
    const row = [`\`${prefix}${name}\``, kindOf(setting), required.includes(name) ? 'Required' : unset];
    return [[...row, setting.description ?? ''], ...settingRows(setting, `${prefix}${name}.`)];
  });
}

function about({ type, summary, description, config }: ProcessorType | ServiceType): string[] {
  return [`### ${type}`, summary, description, table(['Setting', 'Value', 'Default', 'Meaning'], settingRows(config))];
}

function example({
  title,
  config,
  services = {},
  files = {},
  collections = {},
  indexes = {},
  input,
  inputs = {},
  output,
}: Example): string[] {
  const listing: [label: string, items: unknown[]][] = [
    ['config', [config]],
    ...Object.entries(services).map(([id, service]): [string, unknown[]] => [`service ${id}`, [service]]),
    ...Object.entries(files).map(([name, text]): [string, unknown[]] => [`file ${name}`, [text]]),
    ...Object.entries(collections).map(([name, stored]): [string, unknown[]] => [`collection ${name}`, stored]),
    ...Object.entries(indexes).map(([name, stored]): [string, unknown[]] => [`index ${name}`, [stored]]),
    ['input', input],
    ...Object.entries(inputs),
    ...Object.entries(output).map(([name, records]): [string, unknown[]] => [`-> ${name}`, records]),
  ];
  const width = Math.max(...listing.map(([label]) => label.length)) + 2;
  const lines = listing.flatMap(([label, items]) =>
    items.map((item, at) => (at === 0 ? label : '').padEnd(width) + stringify(item)),
  );
  return [`**Example: ${title}**`, fenced('text', lines.join('\n'))];
}

function relationships({ relationships: fixed, relationshipsFrom }: ProcessorType): string {
  const rows = fixed.map(({ name, description, when = {} }) => {
    const conditions = Object.entries(when).map(
      ([setting, value]) => ` If \`${setting}\` is ${value === true ? 'set' : code(value)}.`,
    );
    return [`\`${name}\``, description + conditions.join('')];
  });
  const own = relationshipsFrom ? [[`Each name in \`${relationshipsFrom}\``, 'The records that are sent there.']] : [];
  return table(['Relationship', 'Gets'], [...own, ...rows]);
}

/** The manual's page of every processor and service. */
export function processorDocs(registry: Registry): string {
  const { processors, services } = registry.catalogue();
  const sections = Object.entries(CATEGORIES).map(([category, title]) => ({
    title,
    types: processors.filter((type) => type.category === category),
  }));
  const contents = [...sections, { title: 'Services', types: services }].map(({ title, types }) => [
    title,
    types.map(({ type }) => link(type)).join(', '),
  ]);
  const blocks = [
    '# Processors and services',
    '`npm run schema` writes this page from the definitions, and the tests run every example.',
    table(['Kind', 'Types'], contents),
    ...sections.flatMap(({ title, types }) => [
      `## ${title}`,
      ...types.flatMap((type) => [
        ...about(type),
        relationships(type),
        ...(registry.processors.get(type.type)?.examples ?? []).flatMap(example),
      ]),
    ]),
    '## Services',
    ...services.flatMap(about),
  ];
  return `${blocks.join('\n\n')}\n`;
}
