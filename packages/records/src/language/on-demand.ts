import { createRequire } from 'node:module';

/** Settings compile synchronously, so a library that few of them need is required rather than imported. */
export function onDemand<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}
