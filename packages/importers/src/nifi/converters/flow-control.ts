import { type Conversion, type Converter, passOn, Unconvertible } from '../conversion.ts';
import { getsMany } from '../grain.ts';
import type { Part } from '../part.ts';

function controlRate(part: Part): Conversion {
  if (part.choice('Rate Control Criteria') !== 'flowfile count' || getsMany(part))
    throw new Unconvertible('It limits bytes, or FlowFiles of many records. Use Throttle, which counts records.');
  part.expect(undefined, 'Grouping Attribute');
  part.expect('hold flowfile', 'Rate Exceeded Strategy');
  part.differs('Records are spread evenly over the period.');
  const records = part.integer('Maximum FlowFile Rate') ?? part.integer('Maximum Rate');
  return { type: 'Throttle', config: { records, per: part.fixed('Time Duration') ?? '1 min' } };
}

function updateCounter(part: Part): Conversion {
  part.skip('Counter Name', 'Delta');
  part.differs('It keeps no counter. Each processor counts its own records.');
  return passOn();
}

/** A port that leads into or out of the export. */
function port(type: string): Converter {
  return (part) => {
    const advice = `Use it as a SubFlow step, or put a ${type === 'Input' ? 'source' : 'sink'} in this port's place.`;
    part.differs(`A flow with an ${type} does not run by itself. ${advice}`);
    return { type, config: {}, isEndless: true };
  };
}

export const flowControlConverters: Record<string, Converter> = {
  ControlRate: controlRate,
  UpdateCounter: updateCounter,
  InputPort: port('Input'),
  OutputPort: port('Output'),
};
