// The page's address names the view and holds its state, so that Back, reload and links all keep it.

/** Ids travel in the query, where any text is safe. */
export const address = (view, id) => `#/${view}?${new URLSearchParams({ id })}`;

export function here() {
  const [, view = "", query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  return { view, state: Object.fromEntries(new URLSearchParams(query)) };
}

/** Changes the state without a step in the history. An empty value is left out. */
export function remember(changes) {
  const { view, state } = here();
  const kept = Object.entries({ ...state, ...changes }).filter(([, value]) => value);
  history.replaceState(null, "", `#/${view}?${new URLSearchParams(kept)}`);
}
