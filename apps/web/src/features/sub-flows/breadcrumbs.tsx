import { own } from '@millrace/flow';
import { ChevronRight, CornerLeftUp } from 'lucide-react';
import { Fragment, type ReactElement, type ReactNode } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { paths } from '../../stores/paths.ts';
import { type ParentFlow, useNesting } from '../../stores/sub-flows/nesting.ts';
import { Button } from '../../ui/index.ts';

/** The flows around the open one, outermost first. Each address selects the step that leads on. */
function parentFlows({ root, rootFlow, rootSubFlows, step }: ParentFlow): { name: string; address: string }[] {
  return step.split('/').map((processor, depth, ids) => {
    const outer = ids.slice(0, depth).join('/');
    const { id = root, flow = rootFlow } = own(rootSubFlows, outer) ?? {};
    return {
      name: flow.name,
      address: paths.flow(id, depth === 0 ? { processor } : { within: root, step: outer, processor }),
    };
  });
}

export function Breadcrumbs(): ReactNode {
  const within = useNesting((place) => place.within);
  return (within ? parentFlows(within) : []).map(({ name, address }) => (
    <Fragment key={address}>
      <Link href={address} className="crumb truncate">
        {name}
      </Link>
      <ChevronRight size={14} className="muted" />
    </Fragment>
  ));
}

/** It takes the place of Start: a sub-flow runs with the flow around it. */
export function BackButton({ within }: { within: ParentFlow }): ReactElement {
  const { name = '', address = '' } = parentFlows(within).at(-1) ?? {};
  return (
    <Button icon={CornerLeftUp} title={`Back to ${name}`} onClick={() => navigate(address)}>
      Back
    </Button>
  );
}
