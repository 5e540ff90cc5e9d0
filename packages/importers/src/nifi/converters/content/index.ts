import type { Converter } from '../../conversion.ts';
import { recordConverters } from '../records.ts';
import { replaceWithSql } from '../sql/statements.ts';
import { extractText } from './extract-text.ts';
import { getHtmlElement } from './html.ts';
import { replaceText } from './replace-text.ts';
import { flattenJson, jolt } from './reshape.ts';
import { routeOnContent, routeText, scanAttribute } from './route-text.ts';
import { evaluateXPath, splitContent, splitXml, withWholeTexts } from './split-text.ts';

/** The processors that look into the content as text, XML or JSON. */
export const contentConverters: Record<string, Converter> = {
  ReplaceText: (part) => replaceWithSql(part) ?? replaceText(part),
  ExtractText: extractText,
  RouteOnContent: routeOnContent,
  RouteText: routeText,
  ScanAttribute: scanAttribute,
  SplitText: withWholeTexts(recordConverters.SplitText as Converter),
  SplitContent: splitContent,
  SplitXml: splitXml,
  EvaluateXPath: evaluateXPath,
  GetHTMLElement: getHtmlElement,
  JoltTransformJSON: jolt,
  JoltTransformRecord: jolt,
  FlattenJson: flattenJson,
};
