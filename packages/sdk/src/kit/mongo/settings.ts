import { DEFAULT_MONGODB } from '@millrace/flow';
import { type FieldPath, isNumber, type Json } from '@millrace/records';
import { z } from 'zod';
import { fieldPath, jsonObject, secret, setting } from '../../index.ts';
import { tlsFiles } from '../tls/tls-files.ts';

/** The settings that say where a collection is and how to get in. */
export const connectionSettings = {
  uri: setting(
    z
      .string()
      .trim()
      .regex(
        /^mongodb(\+srv)?:\/\/./,
        'Give a URI such as mongodb://host:27017, or leave it out for the local MongoDB.',
      )
      .optional(),
    'URI',
    'The server, such as mongodb://host:27017. Left out, it is MILLRACE_MONGO_URI or else the local MongoDB.',
    { widget: 'uri', placeholder: 'The local MongoDB', defaultFrom: DEFAULT_MONGODB },
  ),
  database: setting(
    z
      .string()
      .regex(/^[^/\\. "$\0]{1,63}$/, 'A database name has 1 to 63 characters, with no space and none of / \\ . " $.')
      .optional(),
    'Database',
    'The database that holds the collection.',
    { placeholder: 'The one in the URI, else millrace' },
  ),
  collection: setting(
    z.string().regex(/^[^$\0.]([^$\0]*[^$\0.])?$/, 'Give a collection name, with no $ in it and no dot at either end.'),
    'Collection',
    'The name of the collection. Letter case matters.',
  ),
};

export const accessSettings = {
  user: setting(z.string().min(1).optional(), 'User', 'Signs in as this user, in place of any in the URI.', {
    advanced: true,
  }),
  password: setting(secret().optional(), 'Password', "The user's password, as it is: nothing needs escaping.", {
    widget: 'secret',
    advanced: true,
  }),
  tls: setting(tlsFiles.optional(), 'TLS', 'Giving any of these turns TLS on. With none, add tls=true to the URI.', {
    advanced: true,
  }),
};

export type ConnectionConfig = z.output<z.ZodObject<typeof connectionSettings & typeof accessSettings>>;

export const UNQUERYABLE = 'MongoDB cannot search by a name that has a dot in it or starts with $. Rename the field.';

/** Whether MongoDB takes this as a field's name in queries and updates, and not as a path or an operator. */
export function isPlainName(name: string): boolean {
  return /^[^$.\0][^.\0]*$/.test(name);
}

/** A field that MongoDB can search by. */
export function storedPath(): z.ZodType<FieldPath, string> {
  return fieldPath()
    .refine((path) => path.every(isPlainName), UNQUERYABLE)
    .meta({ widget: 'fieldPath' });
}

export function projectionSetting() {
  return setting(
    jsonObject().optional(),
    'Projection',
    'The fields to keep, such as {"name": 1}, or to leave out, such as {"_id": 0}, as in a $project stage.',
    { widget: 'json', placeholder: 'All fields', advanced: true },
  );
}

/** Whether this value in a projection leaves its field out. */
export function excludes(value: Json): boolean {
  if (isNumber(value)) return Number(value) === 0;
  return value === false || (typeof value === 'object' && value !== null && Object.values(value).every(excludes));
}
