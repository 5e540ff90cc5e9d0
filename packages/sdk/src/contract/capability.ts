export type Offer = readonly [capability: string, value: unknown];

/** Something that only one family's processors offer, and that only its own routes and commands ask for. */
export class Capability<Value> {
  constructor(private readonly name: string) {}

  offer(value: Value): Offer {
    return [this.name, value];
  }

  among(offers: readonly Offer[] | undefined): Value | undefined {
    return offers?.find(([name]) => name === this.name)?.[1] as Value | undefined;
  }
}
