import {
  type Box,
  boundsOf,
  COLUMN,
  type Layout,
  NODE_WIDTH,
  nodeHeight,
  overlap,
  type Point,
  replaceUriPasswords,
} from '@millrace/flow';
import { Ids } from '../draft.ts';
import type { Group, Label } from './model.ts';

/** Processors are taller here, and a wire from one to the one below it passes between them. */
const STRETCH = 1.25;
/** What NiFi draws for a process group, whose contents take its place. */
const GROUP_BOX = { width: 384, height: 176 * STRETCH };
const GAP = 32;
const GROUP_MARGIN = 96;
const NOTE = { minWidth: 160, padding: 24, letter: 7, line: 20, commentsWidth: 420 };

/** A processor to place. */
export interface Tile {
  id: string;
  ports: number;
  position: Point | undefined;
  /** The steps that go beside it. */
  added: Tile[];
}

export interface GroupContents {
  tiles: Tile[];
  /** What NiFi shows only in dialogs. */
  comments: string[];
}

/** What moves as one: a processor, a note, or all of an inner group. */
interface Block extends Box {
  /** The place where NiFi draws it. */
  drawn: Box;
  parts: (Box & { id?: string; text?: string })[];
}

/** Plain text as Markdown, without the passwords of its URLs. */
function asMarkdown(text: string): string {
  const concealed = text
    .trim()
    .replace(/\S+/g, (word) => word.replace(/[a-z]{2,30}:\/\/[^'"]+/i, (uri) => replaceUriPasswords(uri, () => '***')));
  const lines = concealed
    .split(/\r?\n/)
    .map((line) => line.trim().replace(/[\\`*_[\]<&]|^[#>+=~-]|(?<=^\d{1,9})[.)]/g, '\\$&'));
  return lines.join('\n').replace(/(?<!\n)\n(?!\n)/g, '  \n');
}

function noteBlock({ text, x, y, width: given, height }: Label): Block {
  const width = Math.max(given, NOTE.minWidth);
  const perLine = (width - NOTE.padding) / NOTE.letter;
  const lines = text
    .split('\n')
    .reduce((sum, line) => sum + (line.trim() ? Math.ceil(line.length / perLine) : 0.25), 0);
  const box = { x, y: y * STRETCH, width, height: Math.max(height * STRETCH, NOTE.padding + lines * NOTE.line) };
  return { ...box, drawn: box, parts: [{ ...box, text: asMarkdown(text) }] };
}

function tileBlock({ id, ports }: Tile, { x, y }: Point): Block {
  const box = { x, y, width: NODE_WIDTH, height: nodeHeight(ports) };
  return { ...box, drawn: box, parts: [{ ...box, id }] };
}

function moved(block: Block, x: number, y: number): Block {
  const [right, down] = [x - block.x, y - block.y];
  return { ...block, x, y, parts: block.parts.map((part) => ({ ...part, x: part.x + right, y: part.y + down })) };
}

/** Moves each block right or down by as much as the opened groups before it have grown. */
function makeRoom(blocks: Block[], opened: Set<Block>): Block[] {
  const shifts = (axis: 'x' | 'y', side: 'width' | 'height'): Map<Block, number> => {
    const found = new Map<Block, number>();
    for (const block of blocks.toSorted((a, b) => a[axis] - b[axis])) {
      let shift = 0;
      for (const group of opened) {
        if (group[axis] + group.drawn[side] / 2 >= block[axis]) continue;
        shift = Math.max(shift, (found.get(group) ?? 0) + group[side] - group.drawn[side]);
      }
      found.set(block, shift);
    }
    return found;
  };
  const [right, down] = [shifts('x', 'width'), shifts('y', 'height')];
  return blocks.map((block) => moved(block, block.x + (right.get(block) ?? 0), block.y + (down.get(block) ?? 0)));
}

/** Adds the block to those that are placed, as far along the axis as it must go to cover none. */
function settle(block: Block, placed: Block[], axis: 'x' | 'y'): Block {
  const side = axis === 'x' ? 'width' : 'height';
  const padded = { ...block, width: block.width + GAP, height: block.height + GAP };
  for (const other of placed.toSorted((a, b) => a[axis] - b[axis])) {
    if (overlap(padded, { ...other, width: other.width + GAP, height: other.height + GAP })) {
      padded[axis] = other[axis] + other[side] + (axis === 'x' ? COLUMN - NODE_WIDTH : GAP);
    }
  }
  const settled = moved(block, padded.x, padded.y);
  placed.push(settled);
  return settled;
}

function arrange(group: Group, contentsOf: (group: Group) => GroupContents): Block['parts'] {
  const { tiles, comments } = contentsOf(group);
  const inner = group.groups.flatMap((child): Block[] => {
    const parts = arrange(child, contentsOf);
    if (parts.length === 0) return [];
    const { x, y, width, height } = boundsOf(parts);
    const drawn = { x: child.position?.x ?? 0, y: (child.position?.y ?? 0) * STRETCH, ...GROUP_BOX };
    return [
      moved({ x, y, width: width + GROUP_MARGIN, height: height + GROUP_MARGIN, drawn, parts }, drawn.x, drawn.y),
    ];
  });
  const own = tiles.flatMap((tile) =>
    tile.position ? tileBlock(tile, { x: tile.position.x, y: tile.position.y * STRETCH }) : [],
  );
  const notes = group.labels.filter(({ text }) => text.trim()).map(noteBlock);
  const spread = makeRoom([...notes, ...own, ...inner], new Set(inner));

  // A label may lie behind processors, as it does in NiFi.
  const placed: Block[] = [];
  for (const block of spread.slice(notes.length).sort((a, b) => a.y - b.y)) settle(block, placed, 'y');
  const byId = new Map(placed.map((block) => [block.parts[0]?.id, block]));
  for (const { id, added } of tiles) {
    const owner = byId.get(id);
    if (owner) for (const tile of added) settle(tileBlock(tile, owner), placed, 'x');
  }
  const parts = [...spread.slice(0, notes.length), ...placed].flatMap((block) => block.parts);
  if (comments.length === 0) return parts;
  const { x, y, width } = boundsOf(parts.length > 0 ? parts : [{ x: -COLUMN * 2, y: 0, width: 0, height: 0 }]);
  const label = {
    text: comments.join('\n\n'),
    x: x + width + GROUP_MARGIN,
    y: y / STRETCH,
    width: NOTE.commentsWidth,
    height: 0,
  };
  return [...parts, ...noteBlock(label).parts];
}

/** One canvas for all groups, on which things lie as they do in NiFi. */
export function layoutOf(root: Group, contentsOf: (group: Group) => GroupContents): Layout {
  const layout = { positions: {}, groups: {}, notes: {} } as Required<Layout>;
  const ids = new Ids();
  for (const { id, text, ...box } of arrange(root, contentsOf)) {
    const [x, y] = [Math.round(box.x) + 0, Math.round(box.y) + 0];
    if (id) layout.positions[id] = { x, y };
    else
      layout.notes[ids.take('note')] = {
        text: text ?? '',
        x,
        y,
        width: Math.round(box.width),
        height: Math.round(box.height),
      };
  }
  const frame = (group: Group, path: string[]): void => {
    const processors = contentsOf(group).tiles.flatMap(({ id, added }) => [id, ...added.map((tile) => tile.id)]);
    if (path.length > 0 && processors.length > 0)
      layout.groups[ids.from(group.name)] = { name: path.join(' / '), processors };
    for (const child of group.groups) frame(child, [...path, child.name]);
  };
  frame(root, []);
  return layout;
}
