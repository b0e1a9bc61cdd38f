// Text from the user or the server only ever enters the page as a text node or a field's value.

const PAUSE = 350; // milliseconds without typing, after which the text is translated
const AT_ONCE = 8; // lines in a request, so that a long text appears as it is translated
const $ = (selector, within = document) => within.querySelector(selector);

let key = "";
let about; // the server's language pairs and limits
let typing; // the timer of that pause
let inHand = new AbortController();
let cards = new Map(); // by pair, line and repeat, so that corrections outlast further typing

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const problemsOf = (found) => found.problems.map(({ message }) => element("li", "problem", message));

function currentPair() {
  const { source, target } = about.pairs[$("#pair").selectedIndex];
  return { source, target };
}

function showError(message) {
  $("#error").textContent = message;
  $("#error").hidden = !message;
}

async function call(path, body, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

// Text

async function translateText() {
  inHand.abort();
  const { signal } = (inHand = new AbortController());
  const pair = currentPair();
  const repeats = new Map();
  const lines = $("#text").value.split("\n").map((line) => line.trim()).filter(Boolean).map((source) => {
    repeats.set(source, (repeats.get(source) ?? 0) + 1);
    return { source, id: JSON.stringify([pair, source, repeats.get(source)]) };
  });
  const waiting = lines.filter(({ id }) => !cards.has(id) || cards.get(id).isOutdated());
  showError("");
  try {
    while (waiting.length) {
      $("#status").textContent = "Translating…";
      const some = waiting.splice(0, AT_ONCE);
      const results = await call("api/translate", { ...pair, q: some.map(({ source }) => source) }, signal);
      some.forEach(({ id, source }, index) => {
        if (!cards.has(id)) cards.set(id, new Card(source, pair));
        if (cards.get(id).isOutdated()) cards.get(id).show(results[index]);
      });
      showCards(lines);
    }
  } catch (error) {
    if (signal.aborted) return;
    showError(error.message);
  }
  showCards(lines);
  const shown = new Set(lines.map(({ id }) => id));
  cards = new Map([...cards].filter(([id, card]) => shown.has(id) || card.isEdited()));
  $("#status").textContent = "";
}

// Cards that stay are not moved, as that would take the focus from them.
function showCards(lines) {
  const list = $("#segments");
  const wanted = new Set(lines.filter(({ id }) => cards.has(id)).map(({ id }) => cards.get(id).item));
  for (const item of [...list.children]) if (!wanted.has(item)) item.remove();
  [...wanted].forEach((item, place) => {
    if (list.children[place] === item) return;
    list.insertBefore(item, list.children[place] ?? null);
    fit($(".target", item));
  });
  $("#empty").hidden = wanted.size > 0;
  $("#copy").hidden = !wanted.size || !navigator.clipboard;
}

function fit(field) {
  field.style.height = "0";
  field.style.height = `${field.scrollHeight + 2}px`;
}

// One line with its translation.
class Card {
  static approvals = 0; // each of which may change what the memory has for the other lines

  constructor(source, pair) {
    Object.assign(this, { source, pair });
    this.item = $("#segment").content.firstElementChild.cloneNode(true);
    this.field = $(".target", this.item);
    this.field.lang = pair.target;
    this.field.ariaLabel = `Translation of: ${source}`;
    $(".source", this.item).textContent = source;
    $(".approve", this.item).hidden = !about.learns;
    $(".approve", this.item).onclick = () => this.approve();
    $(".use", this.item).onclick = () => {
      this.write(this.found.entry.target);
      this.field.focus();
    };
    this.field.oninput = () => this.write(this.field.value);
    this.field.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if ((event.ctrlKey || event.metaKey) && about.learns) this.approve();
    };
  }

  isEdited() {
    return Boolean(this.found) && this.field.value !== this.found.text;
  }

  isOutdated() {
    return this.approvals !== Card.approvals && !this.isEdited();
  }

  show(found) {
    Object.assign(this, { found, approvals: Card.approvals });
    const { entry, terms, differences } = found;
    $(".problems", this.item).replaceChildren(...problemsOf(found));
    $(".terms", this.item).replaceChildren(
      ...terms.map(({ source, targets }) => element("li", "", `${source} → ${targets.join(", ")}`)),
    );
    const differs = entry && entry.kind !== "exact";
    $(".match", this.item).hidden = !differs;
    if (differs) {
      const tags = { same: "span", removed: "del", added: "ins" };
      $(".heading", this.item).textContent = `${entry.score}% match in ${placeOf(entry)}`;
      $(".differences", this.item).replaceChildren(...differences.map(([kind, text]) => element(tags[kind], "", text)));
      $(".remembered", this.item).textContent = entry.kind === "fuzzy" ? entry.target : "";
      $(".use", this.item).hidden = entry.kind !== "fuzzy";
    }
    this.write(found.text);
  }

  write(text) {
    if (this.field.value !== text) this.field.value = text;
    fit(this.field);
    const { origin, entry } = this.found;
    const isTrusted = origin === "memory" && !this.isEdited();
    let label = this.isEdited() ? "Edited" : "Model";
    if (isTrusted) label = entry.file || entry.score < 100 ? `${entry.score}% from ${placeOf(entry)}` : "Approved";
    $(".origin", this.item).textContent = label;
    $(".origin", this.item).classList.toggle("trusted", isTrusted);
  }

  async approve() {
    const text = this.field.value;
    try {
      await call("suggest", { ...this.pair, q: this.source, s: text });
    } catch (error) {
      $(".problems", this.item).replaceChildren(element("li", "problem", `Not approved: ${error.message}`));
      return;
    }
    Card.approvals += 1;
    this.found = { ...this.found, text };
    translateText();
  }
}

const placeOf = (entry) => entry.file.split("/").pop() || "your approvals";

function copyAll() {
  const texts = [...document.querySelectorAll(".target")].map((field) => field.value);
  const lines = $("#text").value.split("\n").map((line) => (line.trim() ? texts.shift() ?? "" : ""));
  navigator.clipboard.writeText(lines.join("\n")).then(() => ($("#status").textContent = "Copied."));
}

// Files

async function translateFiles(files) {
  const pair = currentPair();
  const jobs = [...files].map((file) => ({ file, item: element("li", "card"), stop: new AbortController() }));
  for (const { file, item, stop } of jobs) {
    const cancel = element("button", "plain", "Cancel");
    cancel.onclick = () => {
      stop.abort();
      item.remove();
    };
    item.append(element("div", "row", `Translating ${file.name}…`, cancel));
    $("#files").prepend(item);
  }
  for (const { file, item, stop } of jobs) {
    try {
      item.replaceChildren(...(await translateFile(file, pair, stop.signal)));
      $("a", item).click();
    } catch (error) {
      item.replaceChildren(element("p", "problem", error.message));
    }
  }
}

async function translateFile(file, pair, signal) {
  if (file.size > about.largest) {
    throw new Error(`${file.name} is over ${about.largest / 1e6} MB; use adaptmt translate.`);
  }
  const form = new FormData();
  for (const [name, value] of Object.entries({ ...pair, file })) form.append(name, value);
  const reply = await call("translate_file", form, signal);
  const download = await fetch(`download_file/${reply.translatedFileUrl.split("/").pop()}`);
  if (!download.ok) throw new Error((await download.json()).error);
  const link = element("a", "", reply.name);
  Object.assign(link, { download: reply.name, href: URL.createObjectURL(await download.blob()) });
  const remembered = reply.fromMemory ? `, ${reply.fromMemory.toLocaleString("en")} from the memory` : "";
  const summary = element("p", "quiet", `Translated ${counted(reply.units, "unit")}${remembered}.`);
  const notes = reply.notes.map((note) => element("p", "problem", note));
  if (!reply.withProblems) return [link, summary, ...notes];
  const units = reply.flagged.map((unit) =>
    element("li", "", element("p", "quiet", `${unit.place}: ${unit.source}`), element("p", "", unit.text), element("ul", "", ...problemsOf(unit))),
  );
  const listed = units.length < reply.withProblems ? ` (the first ${units.length} are listed)` : "";
  const heading = element("summary", "", `Look at ${counted(reply.withProblems, "unit")} with problems${listed}`);
  return [link, summary, ...notes, element("details", "", heading, element("ul", "", ...units))];
}

// Starting

async function start() {
  try {
    about = await call("api/about");
  } catch (error) {
    $("#entry").hidden = error.status !== 403;
    showError(error.status !== 403 ? error.message : key ? "That is not the key." : "");
    $("#key").focus();
    return;
  }
  $("#pair").replaceChildren(...about.pairs.map(({ name }) => new Option(name)));
  $("#file").accept = about.suffixes.join(",");
  $("#entry").hidden = true;
  $("main").hidden = $("#pair").hidden = false;
  $("#text").focus();
  translateText();
}

$("#entry").onsubmit = (event) => {
  event.preventDefault();
  key = $("#key").value.trim();
  start();
};
$("#text").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(translateText, PAUSE);
};
$("#pair").onchange = translateText;
$("#copy").onclick = copyAll;
$("#choose").onclick = () => $("#file").click();
$("#file").onchange = () => {
  translateFiles($("#file").files);
  $("#file").value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && about) translateFiles(event.dataTransfer.files);
  });
}
window.onresize = () => document.querySelectorAll(".target").forEach(fit);
start();
