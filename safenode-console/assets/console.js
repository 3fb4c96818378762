// Keeps the requests on a page up to date. Every page also works without it.
//
// Nothing on the page moves: a card that is decided elsewhere stays where it is with its buttons
// off, and a new one is added at the end.

const POLL_MS = 2000;
// A click that was meant for what was there before must not answer a new card.
const ARRIVAL_MS = 1000;

function signInFromLink() {
  const form = document.getElementById("login");
  // A fragment is sent to no server, and is in no Referer.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!form || !token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = token;
  if (!form.hasAttribute("data-has-session")) form.submit();
}

// Answering one card loads another page, so the messages in the others are kept for the way back.
function keepDraft(card) {
  const input = card.querySelector("input[name=message]");
  if (!input) return;
  input.value ||= sessionStorage.getItem(card.id) ?? "";
  input.addEventListener("input", () => sessionStorage.setItem(card.id, input.value));
}

async function load(url) {
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(20_000) });
  if (response.type === "opaqueredirect") throw new Error("You are signed out. Reload to sign in.");
  if (response.status === 404) return null;
  if (!response.ok) throw new Error("The queue cannot be read, so this page may be out of date.");
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function close(card, state) {
  card.dataset.state = state;
  for (const button of card.querySelectorAll("button")) button.disabled = true;
}

function update(card, fresh) {
  if (!fresh || fresh.dataset.revision !== card.dataset.revision) {
    const link = document.createElement("a");
    link.href = card.dataset.link;
    link.textContent = "This has changed. Read it again";
    card.querySelector(".standing").replaceChildren(link);
    close(card, "changed");
    return;
  }
  card.querySelector(".standing").replaceWith(fresh.querySelector(".standing"));
  if (fresh.dataset.state !== "waiting") close(card, fresh.dataset.state);
}

function append(queue, card) {
  card.inert = true;
  queue.append(card);
  keepDraft(card);
  setTimeout(() => (card.inert = false), ARRIVAL_MS);
}

async function loadCard(card) {
  const page = await load(card.dataset.link);
  return page?.getElementById(card.id);
}

// A card can be large, so it is loaded only when it arrives and when it stops waiting.
async function refresh() {
  const queue = document.getElementById("queue");
  const cards = [...document.querySelectorAll(".card[data-state=waiting]")];
  if (!queue && cards.length === 0) return;
  const query = new URLSearchParams({ shown: cards.map((card) => card.dataset.id).join(" ") });
  if (queue) query.set("skip", queue.dataset.skip);
  const standings = await load(`${document.body.dataset.standings}?${query}`);
  for (const card of cards) {
    update(card, standings.getElementById(card.id) ?? (await loadCard(card)));
  }
  if (!queue) return;
  for (const standing of standings.querySelectorAll("article")) {
    if (document.getElementById(standing.id)) continue;
    const card = await loadCard(standing);
    if (card?.dataset.state === "waiting") append(queue, card);
  }
  const count = document.getElementById("waiting");
  const freshCount = standings.getElementById("waiting").textContent;
  // A screen reader announces each change.
  if (count.textContent !== freshCount) count.textContent = freshCount;
}

async function poll() {
  const offline = document.getElementById("offline");
  try {
    if (!document.hidden) await refresh();
    offline.hidden = true;
  } catch (error) {
    const isOurs = error.constructor === Error;
    offline.textContent = isOurs ? error.message : "The console does not answer. Trying again.";
    offline.hidden = false;
  }
  setTimeout(poll, POLL_MS);
}

signInFromLink();
addEventListener("hashchange", signInFromLink);
if (document.querySelector("#queue, .card")) setTimeout(poll, POLL_MS);
document.querySelectorAll(".card").forEach(keepDraft);
