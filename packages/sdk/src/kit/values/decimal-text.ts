const DECIMAL = /^(-?)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;

/** One spelling for each decimal number: `19.90` and `1.99e1` are both `199e-1`. `NaN` and infinities stay as they are. */
export function canonicalDecimal(text: string): string {
  const [matched, sign, whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (!matched) return text;
  const digits = whole + fraction;
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  if (end === 0) return '0';
  return `${sign}${digits.slice(0, end).replace(/^0+/, '')}e${Number(exponent) + whole.length - end}`;
}
