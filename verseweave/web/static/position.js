// The run, chapter, verse and sources at which the user stopped, stored for each catalog.

const readPositions = (catalog) => JSON.parse(localStorage.getItem(`position ${catalog}`)) ?? [];

export const readLastRun = (catalog) => readPositions(catalog)[0]?.run;

export const readPosition = (catalog, run) =>
  readPositions(catalog).find((position) => position.run === run) ?? { run };

export function savePosition(catalog, run, changes) {
  const positions = [
    { ...readPosition(catalog, run), ...changes },
    ...readPositions(catalog).filter((position) => position.run !== run),
  ];
  localStorage.setItem(`position ${catalog}`, JSON.stringify(positions));
}
