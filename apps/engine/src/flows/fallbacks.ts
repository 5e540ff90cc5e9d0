import { type Catalogue, DEFAULT_MONGODB, type Flow, type Part, partsOf } from '@millrace/flow';
import { SAMPLE_ORIGIN } from '@millrace/sdk/kit/http/sample-origin';

/** Such a processor or service falls back on the default MongoDB. */
export function leavesUriUnset({ schema, item }: Part): boolean {
  return (
    schema?.keys.some(
      (name) => schema.at(name).hint('defaultFrom') === DEFAULT_MONGODB && item.config[name] === undefined,
    ) ?? false
  );
}

export function usesDefaultMongo(flow: Flow, catalogue: Catalogue): boolean {
  return partsOf(flow, catalogue).some(leavesUriUnset);
}

export function usesSampleSite(flow: Flow): boolean {
  return JSON.stringify(flow).includes(new URL(SAMPLE_ORIGIN).host);
}
