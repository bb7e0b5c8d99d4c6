// Fills the panes, steps through the passes, and links what is picked in one pane to the others.

/** @type {Compilation} */
const compilation = JSON.parse(byId("data").textContent ?? "");
const { methods, passes, machine } = compilation;

const JAVA =
  /(?<comment>\/\/.*|\/\*.*|^\s*\*.*)|(?<text>"(?:\\.|[^"])*"|'(?:\\.|[^'])*')|(?<number>\b\d[\w.]*)|(?<keyword>\b(?:boolean|break|byte|case|catch|char|class|continue|default|do|double|else|final|finally|float|for|if|instanceof|int|long|new|null|private|protected|public|return|short|static|switch|synchronized|this|throws?|try|var|void|while)\b)/g;
const IR =
  /(?<text>"(?:\\.|[^"])*")|(?<name>\bb\d+\b)|(?<keyword>(?<=^ +(?:[ts]\d+(?:: \w+)? = )?)[a-z_]+\b)|(?<comment>: \w+(?= =))|(?<number>(?<![\w.'])-?\d[\w.]*)/g;
const INSTRUCTION = /(?<comment>;\s.*)|(?<text>".*")|(?<keyword>^\s*[a-z][\w]*)|(?<number>(?<![\w.])-?\d\w*)/g;

/** The graph after each pass: its own, or the last one before it. */
const snapshots = passes.map((_, index) => passes.slice(0, index + 1).findLast((pass) => pass.snapshot)?.snapshot);
const sourceLines = methods.map((method) => new Map(method.bytecode.map(({ bci, line }) => [bci, line])));

const source = new RowList("source", JAVA, pick);
const bytecode = new RowList("bytecode", INSTRUCTION, pick);
const ir = new RowList("ir", IR, pick);
const assembly = new RowList("assembly", INSTRUCTION, pick);
const intervals = new RowList("intervals", INSTRUCTION, pick);
const graph = new GraphView(
  passes.flatMap((pass) => (pass.snapshot ? [pass.snapshot.blocks] : [])),
  (block) => pick({ block }),
);

let current = 0;
/** @type {Links} */
let picked = {};
/** @type {[Element, Links][]} */
let decisions = [];

/**
 * The text with the packages and descriptors of its methods left out.
 * @param {string} text
 */
function shorten(text) {
  return text.replace(/\b(?:\w+\.)*([\w$]+\.[\w$<>]+)\([\w/$;[]*\)\[*(?:L[\w/$]+;|\w)/g, "$1");
}

/** @param {Site} site */
function lineKey([method, bci]) {
  return `${method},${sourceLines[method].get(bci)}`;
}

/** A test of whether a row is a counterpart of what is picked. */
function counterparts() {
  const { site, line, block } = picked;
  /** @type {Site[]} */
  let sites = site ? [site] : [];
  if (line) {
    const here = methods[line[0]].bytecode.filter((instruction) => instruction.line === line[1]);
    sites = here.map(({ bci }) => [line[0], bci]);
  } else if (!site && block != null) {
    sites = ir.rows.flatMap((row) => (row.block === block && row.site ? [row.site] : []));
  }
  const [siteKeys, lineKeys] = [new Set(sites.map(String)), new Set([...sites.map(lineKey), `${line}`])];
  return (/** @type {Links} */ row) => {
    if (row.line) return lineKeys.has(`${row.line}`);
    if (!site && block != null && row.block != null) return row.block === block;
    return siteKeys.has(`${row.site}`);
  };
}

/**
 * @param {Links} links
 * @param {RowList} [origin] A pane that must not scroll.
 */
function pick(links, origin) {
  picked = links;
  const isPicked = counterparts();
  for (const list of [source, bytecode, ir, assembly, intervals]) {
    list.isPicked = isPicked;
    list.reveal(list === origin ? () => false : isPicked);
  }
  for (const [drawn, links] of decisions) drawn.classList.toggle("picked", isPicked(links));
  graph.pick(new Set(ir.rows.filter((row) => isPicked(row)).map((row) => row.block)));
}

/** @param {number} index */
function showPass(index) {
  current = Math.max(0, Math.min(index, passes.length - 1));
  const [pass, snapshot] = [passes[current], snapshots[current]];
  const marksChanges = byId("changes").checked && pass.snapshot !== null;
  const lines = (byId("states").checked ? snapshot?.detailed : snapshot?.lines) ?? [];
  const rows = lines
    .filter(([mark]) => marksChanges || mark !== "-")
    .map(([mark, code, block, site, memory]) => {
      const text = memory && byId("memory").checked ? `${code}  ; ${memory}` : code;
      const gutter = marksChanges ? mark : "";
      return { gutter, text, block, site, style: { "+": "added", "-": "removed" }[gutter] };
    });
  ir.show(rows);
  byId("ir-title").textContent = `IR after ${pass.name}${pass.snapshot ? "" : " (no change)"}`;
  graph.show(snapshot?.blocks ?? [], snapshots[Math.max(0, current - 1)]?.blocks ?? [], byId("dominators").checked);
  showDecisions(pass);
  for (const [place, button] of [...byId("passes").children].entries()) {
    button.setAttribute("aria-current", `${place === current}`);
  }
  byId("passes").children[current]?.scrollIntoView({ block: "nearest" });
  ir.reveal((row) => row.style !== undefined);
  pick(picked);
  history.replaceState(null, "", `#${current}`);
}

/** @param {Pass} pass */
function showDecisions(pass) {
  decisions = pass.decisions.map(({ kind, message, method, bci, line }) => {
    const place = element("i", "", line === null ? `bytecode ${bci}` : `line ${line}`);
    const drawn = element("div", "decision", element("b", "", kind), " ", shorten(message), place);
    const index = methods.findIndex(({ name }) => name === method);
    /** @type {Links} */
    const links = { site: index < 0 || bci === null ? null : [index, bci] };
    drawn.title = `${message}\nin ${method}`;
    drawn.addEventListener("click", () => pick(links));
    return [drawn, links];
  });
  const pane = byId("decisions");
  pane.replaceChildren();
  if (compilation.failure) pane.append(element("div", "decision failure", compilation.failure));
  for (const [drawn] of decisions) pane.append(drawn);
  if (decisions.length === 0) pane.append(element("div", "empty", `None in ${pass.name}.`));
}

/** @param {(method: Method, index: number) => Row[]} rowsOf */
function rowsOfMethods(rowsOf) {
  return methods.flatMap((method, index) => [
    { text: shorten(method.name), style: "heading" },
    ...rowsOf(method, index),
  ]);
}

/** @param {Machine} machine */
function intervalRows({ intervals, block_starts }) {
  const end = intervals.reduce((most, { ranges }) => Math.max(most, ranges.at(-1)?.[1] ?? 0), 1);
  const scale = Math.max(7, (byId("machine-pane").clientWidth - 120) / end);
  const places = [...new Set(intervals.flatMap(({ ranges }) => ranges.map((range) => range[2])))];
  const track = (/** @type {[number, number, string][]} */ ranges, isHeading = false) => {
    const drawn = element("div", "track");
    drawn.style.width = `${end * scale}px`;
    for (const [from, to, place] of ranges) {
      const bar = element("span", isHeading ? "start" : place.includes("[") ? "slot" : "register", place);
      bar.title = place;
      bar.style.cssText = `left:${from * scale}px;width:${(to - from) * scale}px;--hue:${places.indexOf(place) * 137}`;
      drawn.append(bar);
    }
    return drawn;
  };
  /** @type {[number, number, string][]} */
  const blocks = block_starts.map(([id, from], index) => [from, block_starts[index + 1]?.[1] ?? end, `b${id}`]);
  const rows = intervals.map(({ name, ranges }) => {
    const definition = snapshots.at(-1)?.lines.find(([mark, text]) => mark !== "-" && text.startsWith(`  ${name}:`));
    return { gutter: name, text: "", site: definition?.[3], draw: () => track(ranges) };
  });
  return [{ text: "", draw: () => track(blocks, true) }, ...rows];
}

/** @param {boolean} shown */
function showIntervals(shown) {
  if (shown && machine && intervals.rows.length === 0) intervals.show(intervalRows(machine));
  byId("intervals").hidden = !shown;
  byId("assembly").hidden = shown;
  byId("show-intervals").setAttribute("aria-pressed", `${shown}`);
  byId("show-assembly").setAttribute("aria-pressed", `${!shown}`);
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/**
 * Moves to the next pass in this direction that changed or decided something.
 * @param {number} direction
 */
function step(direction) {
  let next = current + direction;
  while (passes[next] && !passes[next].snapshot && passes[next].decisions.length === 0) next += direction;
  if (passes[next]) showPass(next);
}

function fillPanes() {
  document.title = `${compilation.method} · Jitra`;
  byId("method").textContent = compilation.method;
  const facts = [`pipeline ${compilation.pipeline}`];
  if (compilation.osr_bci !== null) facts.push(`entered at bytecode ${compilation.osr_bci}`);
  facts.push(machine ? `${machine.bytes} bytes of code` : "no machine code");
  byId("facts").textContent = facts.join(" · ");

  passes.forEach((pass, index) => {
    const button = element(
      "button",
      pass.snapshot || pass.decisions.length > 0 ? "" : "idle",
      pass.name,
      element("span", "", `${pass.instructions}`),
    );
    button.title = `${pass.instructions} instructions after ${pass.microseconds} µs`;
    button.addEventListener("click", () => showPass(index));
    byId("passes").append(button);
  });
  source.show(
    rowsOfMethods((method, index) => {
      if (method.source.length === 0) return [{ text: "No source found; try --source-path.", style: "note" }];
      return method.source.map(({ line, text }) => ({ gutter: `${line}`, text, line: [index, line] }));
    }),
  );
  bytecode.show(
    rowsOfMethods((method, index) =>
      method.bytecode.map(({ bci, text }) => ({ gutter: `${bci}`, text, site: [index, bci] })),
    ),
  );
  const code = machine?.code ?? [];
  assembly.show(
    code.map(([gutter, text, block, site]) => ({ gutter, text, block, site, style: gutter ? "" : "heading" })),
  );
}

function listen() {
  for (const id of ["changes", "states", "memory", "dominators"]) {
    byId(id).addEventListener("change", () => showPass(current));
  }
  for (const pane of document.querySelectorAll("section")) {
    const button = element("button", "enlarge", "⤢");
    button.title = "Enlarge or restore";
    button.addEventListener("click", () => pane.classList.toggle("enlarged"));
    pane.append(button);
  }
  byId("theme").addEventListener("click", toggleTheme);
  byId("show-assembly").addEventListener("click", () => showIntervals(false));
  byId("show-intervals").addEventListener("click", () => showIntervals(true));
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowRight: () => step(1),
    ArrowLeft: () => step(-1),
    Home: () => showPass(0),
    End: () => showPass(passes.length),
    Escape: () => pick({}),
    d: () => byId("changes").click(),
    s: () => byId("states").click(),
    m: () => byId("memory").click(),
    o: () => byId("dominators").click(),
    i: () => byId("idle").click(),
    r: () => showIntervals(Boolean(byId("intervals").hidden)),
    t: toggleTheme,
  };
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
}

fillPanes();
listen();
if (passes.length > 0) showPass(Number(location.hash.slice(1)) || 0);
