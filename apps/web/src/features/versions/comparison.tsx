import {
  diffFlows,
  type Flow,
  type FlowChange,
  keepProcessors,
  own,
  queueOwner,
  type SettingSchema,
} from '@millrace/flow';
import { type Change, sameValue, type Value } from '@millrace/records';
import { Equal } from 'lucide-react';
import { type ReactElement, useMemo } from 'react';
import { FlowPicture } from '../../components/flow-picture.tsx';
import { MarkSign } from '../../components/records/field-line.tsx';
import { markOf } from '../../components/records/fields.ts';
import { ValueChange } from '../../components/records/value-text.tsx';
import { describe, union } from '../../stores/draft/describe.ts';
import { Badge, EmptyState, type Tone } from '../../ui/index.ts';
import { inFlowOrder } from '../provenance/flow-names.tsx';

/** A larger flow is drawn only around what changed. */
const LEGIBLE_PROCESSORS = 16;

const KINDS: Record<FlowChange['kind'], { label: string; tone: Tone }> = {
  added: { label: 'Added', tone: 'ok' },
  removed: { label: 'Removed', tone: 'danger' },
  changed: { label: 'Changed', tone: 'warn' },
};

const TITLES: Record<string, string> = { limit: 'Record limit', limitBytes: 'Size limit', discard: 'Discards' };

function nearChanges(flow: Flow, changes: FlowChange[]): Flow {
  if (Object.keys(flow.processors).length <= LEGIBLE_PROCESSORS) return flow;
  const changed = new Set(changes.map(({ section, id }) => (section === 'connections' ? queueOwner(id) : id)));
  const links = flow.connections.filter(({ from, to }) => changed.has(from) || changed.has(to));
  const near = new Set([...changed, ...links.flatMap(({ from, to }) => [from, to])]);
  return { ...keepProcessors(flow, (id) => near.has(id)), layout: undefined };
}

/** `config.keys.id` reads as "Keys › id". */
function settingTitle(path: string, schema: SettingSchema | undefined): string {
  const [, isConfig, key = path, rest] = /^\/?(config[./])?([^./]+)[./]?(.*)$/s.exec(path) ?? [];
  const known = isConfig ? schema?.at(key).hint('title') : own(TITLES, key);
  return [known ?? key.charAt(0).toUpperCase() + key.slice(1), rest].filter(Boolean).join(' › ');
}

/** Of a part that is added or removed, the heading has the name and type, and most connections carry `success`. */
function isImplied({ path, before, after = before }: Change): boolean {
  return path === 'type' || path === 'name' || (path === 'relationships' && sameValue(after, ['success']));
}

function ChangedPart({ flow, change }: { flow: Flow; change: FlowChange }): ReactElement {
  const { name, what, schema } = describe(flow, change);
  const { label, tone } = KINDS[change.kind];
  const settings = change.settings.filter((setting) => change.kind === 'changed' || !isImplied(setting));
  const shown = (path: string, value: Value | undefined): Value | undefined => {
    const isService =
      typeof value === 'string' && schema?.at(path.replace(/^config\./, '')).hint('widget') === 'service';
    return isService ? (own(flow.services, value)?.name ?? value) : value;
  };
  return (
    <li className="version-part">
      <div className="row">
        <strong className="truncate">{name}</strong>
        <span className="muted truncate grow">{what}</span>
        <Badge tone={tone}>{label}</Badge>
      </div>
      <dl>
        {settings.map((setting) => (
          <div key={setting.path} data-mark={markOf(setting)}>
            <dt className="row">
              <MarkSign mark={markOf(setting)} />
              <span className="truncate">{settingTitle(setting.path, schema)}</span>
            </dt>
            <dd className="mono">
              <ValueChange
                before={shown(setting.path, setting.before)}
                after={shown(setting.path, setting.after)}
                whole
              />
            </dd>
          </div>
        ))}
      </dl>
    </li>
  );
}

/** Processors as they stand in the picture; the other sections keep their order. */
function inReadingOrder(flow: Flow, changes: FlowChange[]): FlowChange[] {
  const places = new Map(inFlowOrder(flow).map((id, place) => [id, place]));
  const rank = ({ section, id }: FlowChange): number =>
    section === 'processors' ? (places.get(id) ?? 0) : places.size;
  return changes.toSorted((a, b) => rank(a) - rank(b));
}

export function Comparison({ before, after }: { before: Flow; after: Flow }): ReactElement {
  const changes = useMemo(() => diffFlows(before, after), [before, after]);
  const both = union(before, after, changes);
  const drawn = changes.filter(({ section }) => section === 'processors' || section === 'connections');
  const picture = nearChanges(both, drawn);
  return (
    <>
      {Object.keys(picture.processors).length > 0 && (
        <div className="picture-frame version-picture">
          <FlowPicture flow={picture} tints={new Map(drawn.map(({ id, kind }) => [id, KINDS[kind].tone]))} />
        </div>
      )}
      {changes.length === 0 ? (
        <EmptyState icon={Equal} title="No setting differs">
          Moving things on the canvas does not count as a change.
        </EmptyState>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
        <ul className="version-parts" aria-label="Changes" tabIndex={0}>
          {inReadingOrder(both, changes).map((change) => (
            <ChangedPart key={`${change.section} ${change.id}`} flow={both} change={change} />
          ))}
        </ul>
      )}
    </>
  );
}
