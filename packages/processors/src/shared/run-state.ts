/**
 * A processor sets this key of its state if only the run that made the state needs it. Erasing history then deletes
 * that state once the run is over. The key sorts after the others, so a deletion that is cut short is taken up again.
 */
export const ONLY_FOR_RUN = '~onlyForRun';
