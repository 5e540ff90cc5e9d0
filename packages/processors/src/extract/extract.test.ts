import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { builtIn } from '../index.ts';
import { runProcessor } from '../testing/index.ts';
import { extractText } from './extract-text.ts';
import { extractXml } from './extract-xml.ts';

const texts = (...all) => all.map((text) => ({ text }));

describe('ExtractText', () => {
  test('a group that takes no part is null, and a pattern that does not match sets nothing', async () => {
    const config = { pattern: '(?<n>\\d+)(?<unit>kg)?', select: { 'by.code': '\\p{Upper}{2}', other: 'never' } };
    const { text } = await runProcessor(extractText, { config, input: [{ text: '7 NL' }, { text: 12 }, {}] });
    expect(text).toEqual({
      success: ['{"text":"7 NL","n":"7","unit":null,"by":{"code":"NL"}}', '{"text":12,"n":"12","unit":null}'],
      unmatched: ['{}'],
    });
  });

  test('numbers the groups of all matches as attributes', async () => {
    const config = { select: { p: '(?<key>\\w)=(\\d*)' }, into: 'attributes', all: true };
    const { output, attributes } = await runProcessor(extractText, { config, input: texts('a= b=2') });
    expect(output).toEqual({ success: texts('a= b=2') });
    expect(attributes.success).toEqual([
      { p: 'a', 'p.0': 'a=', 'p.1': 'a', 'p.3': 'b', 'p.4': '2', 'p.key': 'a', 'p.key.1': 'b' },
    ]);
  });

  test('reads what a RecordPath computes, and fails on an object', async () => {
    const [select, input] = [{ n: '"n":(\\d)' }, [{ text: { n: 4 } }]];
    const computed = await runProcessor(extractText, { config: { select, field: 'escapeJson(/)' }, input });
    expect(computed.output.success).toMatchObject([{ n: '4' }]);
    expect((await runProcessor(extractText, { config: { select }, input })).errors).toMatchObject([
      { code: 'not_text' },
    ]);
  });

  test.each([
    [{ pattern: '(\\d+)' }, 'a named group'],
    [{}, 'a named group'],
    [{ select: { a: '(?<=x)y' } }, 'look-around'],
    [{ select: { '/a[': 'x' } }, 'not a field path'],
  ])('refuses %j', (config, message) => {
    expect(extractText.config.safeParse(config).error?.issues[0]?.message).toContain(message);
  });
});

describe('ExtractXml', () => {
  test('follows the namespaces of each document, and keeps digits', async () => {
    const config = {
      select: { id: '/order/@id', n: 'count(//x:line)', none: '/order/none', note: '//y:note' },
      namespaces: { y: 'urn:notes' },
    };
    const input = texts(
      '<order xmlns="urn:1" xmlns:x="urn:x" id="9007199254740993"><x:line/><note xmlns="urn:notes">a &amp; <![CDATA[<b>]]></note></order>',
      '<?xml version="1.0"?><!DOCTYPE order SYSTEM "order.dtd"><order xmlns:x="urn:other" id="1.50"/>',
    );
    expect((await runProcessor(extractXml, { config, input })).output.success).toMatchObject([
      { id: '9007199254740993', n: '1', none: null, note: 'a & <b>' },
      { id: '1.50', n: '0', none: null, note: null },
    ]);
  });

  test('gives elements as XML that stands alone', async () => {
    const config = { selectAll: { text: '/*/*' }, markup: true };
    const input = texts('<a xmlns:p="urn:p"><p:b c="1">&lt;</p:b><d/></a>', '<a/>');
    expect((await runProcessor(extractXml, { config, input })).output).toEqual({
      success: texts(['<p:b xmlns:p="urn:p" c="1">&lt;</p:b>', '<d/>']),
      unmatched: texts('<a/>'),
    });
  });

  test.each([
    ['<a><b></a>', 'invalid_xml', 'At line 1'],
    ['<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', 'invalid_xml', 'defines entities'],
    ['<a><b/><b/></a>', 'xpath_failed', 'FORG0003'],
  ])('fails %s', async (text, code, message) => {
    const { errors } = await runProcessor(extractXml, {
      config: { select: { b: 'zero-or-one(//b)' } },
      input: texts(text),
    });
    expect(errors).toEqual([{ code, message: expect.stringContaining(message) }]);
  });

  test('names the paths that are wrong before a run', () => {
    const config = extractXml.config.parse({ select: { a: '/a[', b: 'nope(1)', c: '//p:c[1 div 0]' } });
    const messages = extractXml.problems?.(config, { resolvePath: String }).map(({ message }) => message);
    expect(messages).toEqual([expect.stringMatching(/^a: .*XPST0003.{0,80}$/), expect.stringMatching(/^b: .*nope/)]);
  });
});

test('the format "whole" makes a record of each file', async () => {
  const folder = await scratchFolder({
    'a.txt': 'é\r\n\n"b"',
    'b.txt': '',
    'c.txt': Buffer.from([0xff, 0x41]),
    'd.txt': 'd\n',
  });
  const config = { path: '*.txt', format: 'whole' };
  const { output, errors } = await runProcessor(builtIn.processors.get('ReadFile'), { config, folder });
  expect(output.success).toEqual(texts('é\r\n\n"b"', 'd\n'));
  expect(errors).toMatchObject([{ code: 'invalid_encoding' }]);
});
