// Load this with `import()`: it brings in undici.
export { decodeText, mediaType } from './charset.ts';
export * from './http-client.ts';
export * from './http-error.ts';
