// Numbers and names as people read them.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const rounded = (number) => Number(number.toFixed(2));

export const titleOf = (item) => item.title || `Item ${item.item_id}`;

export const moment = (iso) =>
  new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** The address of a view. Ids travel in its query, where any text is safe. */
export const address = (view, id) => `#/${view}?${new URLSearchParams({ id })}`;
