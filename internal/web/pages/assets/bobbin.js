// Keeps a page live. Users' text only ever arrives as text nodes that the server has escaped, or through append().

const main = document.querySelector("main");
const live = document.getElementById("live");
const log = document.getElementById("log");
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const maxLogChars = 2_000_000;
let paused = false;

function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    time[time.classList.contains("ago") ? "title" : "textContent"] = clock.format(new Date(time.dateTime));
  }
}

function selected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// morph makes a node like a fresh one. What stays the same is not touched, and so keeps its focus, scroll and selection.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data && !selected(node)) node.data = fresh.data;
    return;
  }
  if (node.matches("input, [data-keep]") || node.isEqualNode(fresh)) return;
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

function morphChildren(parent, fresh) {
  // A child is known by its id, or else by its turn among those of its kind.
  const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  for (const gone of [...spare.values()].flat()) gone.remove();

  // A node that moves loses its focus, so others move around the one that has it.
  let next = parent.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && (kept === next || (kept.nodeType === Node.ELEMENT_NODE && (kept.contains(document.activeElement) || selected(kept))))) {
      next = kept.nextSibling;
    } else {
      parent.insertBefore(kept ?? child, next);
    }
    if (kept) morph(kept, child);
  }
}

async function get(url) {
  const answer = await fetch(url, { headers: { "X-Update": "1" }, redirect: "manual", signal: AbortSignal.timeout(30_000) });
  // A manager that has become a standby points to the active one.
  if (answer.type === "opaqueredirect") location.reload();
  if (!answer.ok) throw new Error(answer.statusText);
  return answer;
}

async function updatePage() {
  const html = await (await get(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  localize(fresh);
  morph(main, fresh);
  live.hidden = "settled" in main.dataset;
  return !live.hidden;
}

async function updateLog() {
  const { text, next, growing } = await (await get(`${log.dataset.tail}&since=${log.dataset.next}`)).json();
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 24 && !selected(log);
  log.dataset.next = next;
  if (text) log.append(text);
  // One who reads further up is given more room before the top is dropped.
  let excess = log.textContent.length - maxLogChars * (following ? 1 : 4);
  while (excess > 0 && log.firstChild !== log.lastChild) {
    excess -= log.firstChild.length;
    log.firstChild.remove();
  }
  if (following) log.scrollTop = log.scrollHeight;
  return growing;
}

function say(state) {
  if (live.className !== state) live.className = live.textContent = state;
}

// repeat calls update for as long as it returns true, and less often if it is slow.
async function repeat(update, intervalMillis) {
  for (let more = true, tookMillis = 0; more; ) {
    await new Promise((wake) => setTimeout(wake, Math.min(Math.max(intervalMillis, 5 * tookMillis), 15_000)));
    if (paused || document.hidden) continue;
    const began = performance.now();
    try {
      more = await update();
      if (!paused) say("Live");
    } catch {
      say("Reconnecting");
    }
    tookMillis = performance.now() - began;
  }
}

live.addEventListener("click", () => say((paused = !paused) ? "Paused" : "Live"));

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  const question = document.querySelector(".confirm[open]");
  if (event.key === "/" && search && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === "Escape" && question) {
    question.open = false;
    question.querySelector("summary").focus();
  }
});

localize(document);
if (log) log.scrollTop = log.scrollHeight;
if (log?.dataset.tail) repeat(updateLog, 1000);
if (!("settled" in main.dataset)) {
  live.hidden = false;
  repeat(updatePage, 2000);
}
