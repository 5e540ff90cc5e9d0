export const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

export const mayLackBody = (method: string | undefined): boolean => method === 'GET' || method === 'DELETE';
