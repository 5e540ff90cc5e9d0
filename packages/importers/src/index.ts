import type { Importer } from './importer.ts';
import { nifiImporter } from './nifi/index.ts';
import { sugarcubeImporter } from './sugarcube/index.ts';

export * from './importer.ts';
export { importSugarcube, type Surroundings } from './sugarcube/index.ts';
export { nifiImporter };

/** What the editor's Import reads besides flow files. */
const IMPORTERS: Importer[] = [nifiImporter, sugarcubeImporter];

/** The importer that a text is meant for. A flow file, sound or not, has none. */
export function importerFor(text: string): Importer | undefined {
  return /"millrace"\s*:\s*\d/.test(text) ? undefined : IMPORTERS.find((importer) => importer.recognises(text));
}
