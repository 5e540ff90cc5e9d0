/** Three records through Merge and Omit to Log. It needs no file and no database. */
export function sampleFlow() {
  return {
    millrace: 1,
    name: 'Parcels',
    processors: {
      make: {
        type: 'GenerateRecords',
        name: 'Make parcels',
        config: { records: [{ id: 1, note: 'fragile' }], count: 3 },
      },
      tag: { type: 'Merge', name: 'Tag depot', config: { fields: { depot: 'north' } } },
      trim: { type: 'Omit', name: 'Drop note', config: { fields: ['note'] } },
      log: { type: 'Log', name: 'Print', config: { message: 'Parcel' }, discard: ['success'] },
    } as Record<string, Record<string, unknown>>,
    connections: [
      { from: 'make', to: 'tag' },
      { from: 'tag', to: 'trim', limit: 50 },
      { from: 'trim', to: 'log' },
    ] as Record<string, unknown>[],
  };
}
