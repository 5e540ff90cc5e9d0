/** Has the browser save what is at this address. */
export function downloadUrl(url: string, fileName = ''): void {
  Object.assign(document.createElement('a'), { href: url, download: fileName }).click();
}

export function downloadText(text: string, fileName: string): void {
  const url = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
  downloadUrl(url, fileName);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
