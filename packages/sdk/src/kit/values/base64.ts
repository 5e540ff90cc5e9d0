// JSON text in a processor's state is escaped twice on its way to the store. Base64 needs no escapes.

export const toBase64 = (text: string): string => Buffer.from(text).toString('base64');
export const fromBase64 = (base64: string): string => Buffer.from(base64, 'base64').toString();
