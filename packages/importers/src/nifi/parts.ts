import { type Catalogue, type FlowProcessor, type FlowService, own, type ProcessorType } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { withoutParameters } from '../draft.ts';
import { type Conversion, type Converter, settingsOf, Unconvertible } from './conversion.ts';
import { adviceFor, processorConverters, serviceConverters } from './converters/index.ts';
import { passOverFormats } from './formats.ts';
import { checkMentions } from './mentions.ts';
import type { Component, Processor } from './model.ts';
import { Part, type Surroundings } from './part.ts';
import { unversioned } from './properties.ts';
import { scheduleOf } from './schedule.ts';

/** A processor of the export, in the flow. */
export interface Placed {
  id: string;
  /** Undefined for a placeholder. */
  conversion: Conversion | undefined;
}

/** All that is set, for a placeholder. The services that it uses are spelled out in it, and theirs are named. */
function keptSettings(part: Part, isInner = false): JsonObject {
  const { component, processor, around } = part;
  const entries = component.properties.flatMap((property): [string, Json][] => {
    if (property.value === undefined) return [];
    const key = withoutParameters(property.key);
    const service = part.serviceAt(property);
    if (!service) {
      const text = part.valueOf(property);
      return [[key, /^(true|false)$/.test(text) ? text === 'true' : text]];
    }
    around.kept.add(service);
    const named = { service: withoutParameters(service.name), type: withoutParameters(service.type) };
    return [
      [
        key,
        isInner || service.properties.length === 0
          ? named
          : { ...named, settings: keptSettings(new Part(service, processor, around), true) },
      ],
    ];
  });
  if (component.annotationData) entries.push(['Advanced', withoutParameters(component.annotationData)]);
  // A flow file reserves this name among settings.
  return Object.fromEntries(entries.map(([key, value]) => [key === '__proto__' ? `${key} ` : key, value]));
}

function convert(part: Part, converter: Converter | undefined): { item: FlowService; result?: Conversion } {
  const {
    component: { name, type },
    around: { draft },
  } = part;
  try {
    if (!converter) throw new Unconvertible(adviceFor(type));
    const reading = passOverFormats(part);
    const converted = converter(part);
    const result = { ...converted, before: [...reading, ...(converted.before ?? [])] };
    checkMentions(part, result);
    part.account();
    return { item: { type: result.type, name, config: settingsOf(result) }, result };
  } catch (error) {
    if (!(error instanceof Unconvertible)) throw error;
    part.differences.length = 0;
    return { item: draft.placeholder(type, name, keptSettings(part), error.message) };
  }
}

function reportOn({ component: { name, type }, differences, around: { draft } }: Part, result?: Conversion): void {
  if (!result) return;
  const idle = `${type} has nothing to do here. It passes records on, and can be removed.`;
  const became = result.type === type ? `${type} keeps its type.` : `${type} became ${result.type}.`;
  draft.report('converted', name, result.isIdle ? idle : became);
  for (const difference of differences) draft.report('differs', name, difference);
}

export function addService(service: Component, user: Processor, around: Surroundings): string {
  const part = new Part(service, user, around);
  const { item, result } = convert(part, own(serviceConverters, service.type));
  reportOn(part, result);
  return around.draft.addService(item);
}

function scheduling(
  part: Part,
  conversion: Conversion | undefined,
  type: ProcessorType | undefined,
): Partial<FlowProcessor> {
  const schedule = scheduleOf(part);
  const isSource = !part.isFed && (!type || type.form === 'source' || type.canBeSource);
  if (part.processor.retries > 0 && !conversion?.config.retries) {
    part.differs('It waits out a server that is down, and holds or routes other failures without retrying them.');
  }
  if (conversion?.isEndless) return {};
  if (!isSource) {
    if (schedule && !conversion?.config.delay)
      part.differs('It runs whenever records arrive: only sources have a schedule.');
    return {};
  }
  if (schedule?.cron) part.differs('Its schedule is in UTC, until you give it a time zone.');
  if (!schedule) {
    const how = conversion?.type === 'ReadFile' ? 'Turn on Watch' : 'Give it a schedule';
    part.differs(`It runs once each time the flow starts. ${how} to keep it going.`);
  }
  return { schedule };
}

export function addProcessor(processor: Processor, around: Surroundings, catalogue: Catalogue): Placed {
  const part = new Part(processor, processor, around);
  const { item, result: conversion } = convert(part, own(processorConverters, unversioned(processor.type)));
  const type = catalogue.processors.find((known) => known.type === item.type);
  const id = around.draft.addProcessor({
    ...item,
    ...scheduling(part, conversion, type),
    disabled: processor.isDisabled,
  });
  reportOn(part, conversion);
  if (processor.isDisabled) {
    const effect = part.isFed
      ? 'Records wait before it, and a run does not end, until you enable it.'
      : 'It gives no records.';
    around.draft.report('manual', processor.name, `It is disabled, as in NiFi. ${effect}`);
  }
  return { id, conversion };
}
