// Draws the control-flow graph. One layout serves every pass, so that blocks keep their places.

const BLOCK = { width: 76, height: 20, stepX: 96, stepY: 40, margin: 34 };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(string | Node)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/**
 * Every block of every pass, each after its predecessors but for back edges.
 * @param {Map<number, Set<number>>} successors
 */
function reversePostorder(successors) {
  /** @type {number[]} */
  const order = [];
  const seen = new Set();
  for (const root of successors.keys()) {
    /** @type {[number, boolean][]} */
    const stack = [[root, false]];
    for (let top = stack.pop(); top; top = stack.pop()) {
      const [block, isDone] = top;
      if (isDone) order.push(block);
      if (seen.has(block)) continue;
      seen.add(block);
      stack.push([block, true]);
      for (const next of successors.get(block) ?? []) stack.push([next, false]);
    }
  }
  return order.reverse();
}

/**
 * Gives each block a row below its predecessors, and the nearest column under them that is free
 * in all the passes in which it lives. Hot blocks choose first.
 * @param {Block[][]} graphs
 */
function layOut(graphs) {
  /** @type {Map<number, Set<number>>} */
  const successors = new Map();
  /** @type {Map<number, {first: number, last: number, heat: number, row: number, column: number, above: number[]}>} */
  const places = new Map();
  graphs.forEach((blocks, pass) => {
    for (const { id, edges, frequency } of blocks) {
      const place = places.get(id) ?? { first: pass, last: 0, heat: 0, row: 0, column: 0, above: [] };
      places.set(id, { ...place, last: pass, heat: frequency });
      const known = successors.get(id) ?? new Set();
      for (const [to] of edges) known.add(to);
      successors.set(id, known);
    }
  });
  const placeOf = (/** @type {number} */ id) => places.get(id) ?? [...places.values()][0];

  const done = new Set();
  /** @type {ReturnType<typeof placeOf>[][]} */
  const rows = [];
  for (const id of reversePostorder(successors)) {
    const place = placeOf(id);
    done.add(id);
    rows[place.row] ??= [];
    rows[place.row].push(place);
    for (const next of [...(successors.get(id) ?? [])].filter((next) => !done.has(next))) {
      placeOf(next).row = Math.max(placeOf(next).row, place.row + 1);
      placeOf(next).above.push(id);
    }
  }
  for (const row of rows) {
    row.sort((a, b) => b.heat - a.heat);
    row.forEach((place, index) => {
      const rivals = row.slice(0, index).filter((other) => other.first <= place.last && place.first <= other.last);
      const taken = new Set(rivals.map((other) => other.column));
      const columns = place.above.map((id) => placeOf(id).column);
      place.column = columns.length > 0 ? Math.min(...columns) : 0;
      while (taken.has(place.column)) place.column++;
    });
  }
  return placeOf;
}

class GraphView {
  /**
   * @param {Block[][]} graphs
   * @param {(block: number) => void} onPick
   */
  constructor(graphs, onPick) {
    this.pane = byId("graph");
    this.placeOf = layOut(graphs);
    this.onPick = onPick;
    /** @type {Map<number, Element>} */
    this.boxes = new Map();
    const corners = graphs.flat().map((block) => this.corner(block.id));
    this.width = corners.reduce((most, { x }) => Math.max(most, x), 0) + BLOCK.width + BLOCK.margin;
    this.height = corners.reduce((most, { y }) => Math.max(most, y), 0) + BLOCK.stepY;
  }

  /** @param {number} id */
  corner(id) {
    const { row, column } = this.placeOf(id);
    return { x: BLOCK.margin + column * BLOCK.stepX, y: 8 + row * BLOCK.stepY };
  }

  /**
   * @param {Block[]} blocks
   * @param {Block[]} before
   * @param {boolean} withDominators
   */
  show(blocks, before, withDominators) {
    const head = shape("path", { d: "M0 0 6 3 0 6z" });
    const size = { markerWidth: 6, markerHeight: 6, markerUnits: "userSpaceOnUse" };
    const arrow = shape("marker", { id: "arrow", refX: 6, refY: 3, orient: "auto", ...size }, head);
    const svg = shape("svg", { width: this.width, height: this.height }, arrow, ...this.loops(blocks));
    const old = new Set(before.map((block) => block.id));
    const hottest = blocks.reduce((most, block) => Math.max(most, block.frequency), 2);
    this.boxes.clear();
    for (const block of blocks) {
      svg.append(...block.edges.map(([to, probability]) => this.edge(block.id, to, probability, blocks)));
      if (withDominators && block.dominator !== null) svg.append(this.dominance(block.dominator, block.id));
    }
    for (const block of blocks) svg.append(...this.box(block, hottest, !old.has(block.id)));
    this.pane.replaceChildren(svg);
  }

  /**
   * A shaded area behind each loop. Nested loops add up to a darker shade.
   * @param {Block[]} blocks
   */
  loops(blocks) {
    /** @type {Map<number, Element>} */
    const areas = new Map();
    const around = new Map(blocks.map(({ id, within }) => [id, within]));
    const cell = (/** @type {number} */ id) => {
      const { x, y } = this.corner(id);
      return shape("rect", { x: x - 11, y: y - 11, width: BLOCK.stepX + 2, height: BLOCK.stepY + 2, rx: 6 });
    };
    for (const { id, within } of blocks) {
      for (let header = within; header !== null; header = around.get(header) ?? null) {
        const area = areas.get(header) ?? shape("g", { class: "loop" }, cell(header));
        area.append(cell(id));
        areas.set(header, area);
      }
    }
    return [...areas.values()];
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} probability
   * @param {Block[]} blocks
   */
  edge(from, to, probability, blocks) {
    const [a, b] = [this.corner(from), this.corner(to)];
    const [middle, half] = [BLOCK.width / 2, BLOCK.height / 2];
    const isBetween = (/** @type {Block} */ { id }) => {
      const { x, y } = this.corner(id);
      return x === a.x && a.y < y && y < b.y;
    };
    const lane = 10 + Math.min(16, Math.abs(b.y - a.y) / BLOCK.stepY) / 2;
    let d = `M${a.x + middle} ${a.y + BLOCK.height}`;
    if (b.y <= a.y) {
      const left = Math.min(a.x, b.x) - lane;
      d = `M${a.x} ${a.y + half + 3}H${left + 5}q-5 0 -5 -5V${b.y + half + 1}q0 -5 5 -5H${b.x}`;
    } else if (b.y - a.y > BLOCK.stepY && blocks.some(isBetween)) {
      const right = a.x + BLOCK.width + lane - 5;
      d = `M${a.x + BLOCK.width} ${a.y + half}H${right - 5}q5 0 5 5V${b.y - 20}`;
      d += `C${right} ${b.y - 8} ${b.x + middle + 12} ${b.y - 16} ${b.x + middle + 12} ${b.y}`;
    } else {
      d += `V${b.y - 20}C${a.x + middle} ${b.y - 6} ${b.x + middle} ${b.y - 18} ${b.x + middle} ${b.y}`;
    }
    const style = `${b.y <= a.y ? "back" : ""} ${probability < 0.01 ? "cold" : ""}`;
    const title = shape("title", {}, `b${from} → b${to}: ${Math.round(probability * 100)}%`);
    return shape("path", { d, class: style, "marker-end": "url(#arrow)" }, title);
  }

  /**
   * @param {number} above
   * @param {number} below
   */
  dominance(above, below) {
    const [a, b] = [this.corner(above), this.corner(below)];
    const d = `M${a.x + 14} ${a.y + BLOCK.height}Q${(a.x + b.x) / 2 - 6} ${(a.y + b.y) / 2} ${b.x + 14} ${b.y}`;
    return shape("path", { d, class: "dominator" });
  }

  /**
   * @param {Block} block
   * @param {number} hottest
   * @param {boolean} isFresh
   */
  box({ id, frequency, dominator }, hottest, isFresh) {
    const { x, y } = this.corner(id);
    const times =
      frequency >= 1000 ? frequency.toExponential(0) : `${Number(frequency.toFixed(frequency < 10 ? 2 : 0))}`;
    const title = `b${id} runs ${times} times a call${dominator === null ? "" : `; b${dominator} dominates it`}`;
    const box = shape("rect", { x, y, width: BLOCK.width, height: BLOCK.height, rx: 5 }, shape("title", {}, title));
    box.classList.add("block", isFresh ? "fresh" : "old");
    box.style.setProperty("--heat", `${(55 * Math.log1p(frequency)) / Math.log1p(hottest)}%`);
    box.addEventListener("click", () => this.onPick(id));
    this.boxes.set(id, box);
    return [box, shape("text", { x: x + BLOCK.width / 2, y: y + 14 }, `b${id} `, shape("tspan", {}, `×${times}`))];
  }

  /** @param {Set<number | null | undefined>} blocks */
  pick(blocks) {
    for (const [id, box] of this.boxes) box.classList.toggle("picked", blocks.has(id));
    this.pane.querySelector(".picked")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
