import { parse } from 'css-what';

/** Why text is not a CSS selector, if it is not. */
export function selectorProblem(text: string): string | undefined {
  try {
    return parse(text).length > 0 ? undefined : 'Give a CSS selector, such as .price or h1.';
  } catch (error) {
    return `"${text}" is not a CSS selector: ${(error as Error).message}.`;
  }
}
