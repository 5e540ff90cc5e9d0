declare module 'virtual:catalogue-icons' {
  const icons: ReadonlyMap<string, import('lucide-react').LucideIcon>;
  export default icons;
}
