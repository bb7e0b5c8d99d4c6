// Appended to a report page. Uses it as a person would, and leaves what it saw in the title.

addEventListener("load", () => {
  const all = (/** @type {string} */ selector) => [...document.querySelectorAll(selector)];
  const text = (/** @type {string} */ selector) => all(selector).map((found) => found.textContent);
  const press = (/** @type {string} */ key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
  const places = () =>
    new Map(all("#graph text").map((label) => [label.firstChild?.textContent, label.outerHTML.match(/x=.*?>/)?.[0]]));
  /** @type {Record<string, unknown>} */
  const seen = { heading: text("h1")[0], first: text("#ir-title")[0] };

  const before = places();
  press("ArrowRight");
  seen.second = text("#ir-title")[0];
  seen.added = all("#ir .added").length;
  seen.decisions = text(".decision b");
  press("End");
  seen.blocks = all("#graph .block").length;
  seen.loops = all("#graph .loop").length;
  seen.moved = [...places()].filter(([block, place]) => before.has(block) && before.get(block) !== place).length;
  seen.rows = all("#ir .row").length;

  const line = all("#source .row").find((row) => row.textContent?.includes("pick me"));
  line?.dispatchEvent(new MouseEvent("click"));
  seen.picked = Object.fromEntries(
    ["source", "bytecode", "ir", "assembly"].map((pane) => [pane, text(`#${pane} .picked`).join("\n")]),
  );

  const noted = () => text("#ir .row").filter((row) => row?.includes("memory.")).length;
  const notedAtFirst = noted();
  press("m");
  seen.memory = [notedAtFirst, noted()];
  press("o");
  seen.dominators = all("#graph .dominator").length;
  press("r");
  seen.registers = all("#intervals .register").length;
  const light = getComputedStyle(document.body).color;
  press("t");
  seen.themed = light !== getComputedStyle(document.body).color;
  seen.images = all("img").length;
  document.title = encodeURIComponent(JSON.stringify(seen));
});
