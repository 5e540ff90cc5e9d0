import { vocabulary } from '@millrace/records/rdf-terms';

export const SDS = vocabulary('sds', [
  'Bucket',
  'DataDescription',
  'Record',
  'Relation',
  'RemoveDataDescription',
  'Stream',
  'bucket',
  'dataless',
  'dataset',
  'empty',
  'immutable',
  'isRoot',
  'payload',
  'relation',
  'relationBucket',
  'relationPath',
  'relationType',
  'relationValue',
  'stream',
]);

export const TREE = vocabulary('tree', [
  'EqualToRelation',
  'GreaterThanOrEqualToRelation',
  'GreaterThanRelation',
  'LessThanOrEqualToRelation',
  'LessThanRelation',
  'Node',
  'Relation',
  'member',
  'node',
  'path',
  'relation',
  'shape',
  'value',
  'view',
]);

export const LDES = vocabulary('ldes', [
  'EventStream',
  'immutable',
  'pollingInterval',
  'sequencePath',
  'sequencePath',
  'timestampPath',
  'versionOfPath',
]);

export const DCT = vocabulary('dct', ['subject', 'title']);
export const PROV = vocabulary('prov', ['used']);
export const SHACL = vocabulary('sh', ['alternativePath', 'inversePath']);
