/** The client answers this origin, on loopback, from the files of a folder beside the flow. */
export const SAMPLE_ORIGIN = 'http://sample.millrace.test';
export const SAMPLE_FOLDER = 'sample-site';
