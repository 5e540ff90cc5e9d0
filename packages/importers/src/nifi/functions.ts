// NiFi's functions that do something else here, and what does the same as they.

/** An escape, a call of one of those functions, or a sign that starts or ends an expression or a string. */
const IN_TEMPLATE =
  /\\.|\$\$|#\{[^{}]{1,100}\}|\$\{|:\s{0,20}(divide|(?<!now\(\):)toNumber|toDecimal)(?=\s{0,20}\()|['"}]/gs;
const IN_PATH = /'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|(?<![\w/])(divide)(?=\s{0,20}\()/gs;

/** Text with expressions in it. In NiFi, whole numbers divide to a whole number, and what is no number converts to null. */
export function withOwnFunctions(text: string): string {
  /** `${` for each open expression, and the quote of each open string. */
  const open: string[] = [];
  return text.replace(IN_TEMPLATE, (token, name: string | undefined) => {
    const isInExpression = open.at(-1) === '${';
    if (name && isInExpression) return name === 'divide' ? `${token}Whole` : `:numberOrNull()${token}`;
    if (token === '${' || (isInExpression && (token === "'" || token === '"'))) open.push(token);
    else if (token === (isInExpression ? '}' : open.at(-1))) open.pop();
    return token;
  });
}

export function pathWithOwnFunctions(path: string): string {
  return path.replace(IN_PATH, (token, name: string | undefined) => (name ? 'divideWhole' : token));
}
