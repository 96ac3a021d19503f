// Numbers and names as people read them.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const rounded = (number) => Number(number.toFixed(2));

export const titleOf = (item) => item.title || `Item ${item.item_id}`;

export const moment = (iso) =>
  new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

export const epochMoment = (seconds) => (seconds ? moment(seconds * 1000) : "no time");

export const signed = (share) => `${share < 0 ? "−" : "+"}${Math.abs(share * 100).toFixed(1)}%`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
