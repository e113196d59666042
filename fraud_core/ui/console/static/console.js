// Keys, unsaved notes and related payments. Every page also works without this script.
"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const decision = one("#decision");

// A key presses the control that has it as its data-key. No single key saves a verdict.
function press(key) {
  const rows = all("[data-row]");
  const place = rows.indexOf(document.activeElement);
  if (key === "j" || key === "k") {
    rows[Math.max(place + (key === "j" ? 1 : -1), 0)]?.focus();
  } else if (key === "x" && decision) {
    rows[place]?.click();
  } else if (key === "a" && decision) {
    const alerts = all(".alerts [data-row]");
    const wanted = !alerts.every((tick) => tick.checked);
    for (const tick of alerts) if (tick.checked !== wanted) tick.click();
  } else {
    const control = all("[data-key]").find((each) => each.dataset.key === key && !each.closest("div[hidden]"));
    if (!control) return false;
    if (control.matches("textarea, [type=search]")) control.focus();
    else control.click();
    if (control.form && control.form === decision) {
      if (key === "b" && control.checked && !decision.verdict.value) decision.verdict.value = "fraud";
      describeDecision();
      decision.note.focus();
    }
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const isInDecision = decision && (target === document.body || (target.form === decision && target.type !== "submit"));
  if (key === "Enter" && isInDecision && !event.shiftKey) {
    event.preventDefault();
    if (!event.repeat && (decision.verdict.value || decision.card?.checked)) decision.requestSubmit();
  } else if (key === "Escape" && isTyping) {
    target.blur();
  } else if (!isTyping && !localStorage.keysOff && press(key.toLowerCase())) {
    event.preventDefault();
  }
});

if (one("#keys-off")) {
  one("#keys-off").checked = Boolean(localStorage.keysOff);
  one("#keys-off").onchange = ({ target }) => (localStorage.keysOff = target.checked ? "yes" : "");
}

// The whole of a row stands for its link or its tick.
document.addEventListener("click", ({ target }) => {
  if (target.closest("a, input, button") || String(getSelection())) return;
  target.closest(".rows tbody tr, .ticks > li")?.querySelector("[data-row]")?.click();
});

document.addEventListener("submit", (event) => {
  const { sure } = event.target.dataset;
  const busy = event.submitter?.dataset.busy;
  if (sure && !confirm(sure)) event.preventDefault();
  if (busy) event.submitter.textContent = busy;
});

// The button says what it will do.
function describeDecision() {
  const verdict = decision.verdict.value;
  const ticked = all("[name=payments]:checked").length;
  const parts = [];
  if (verdict === "not_reached") parts.push("try again later");
  else if (verdict) parts.push(`mark ${ticked} as ${verdict}`);
  if (decision.card?.checked) parts.push(decision.card.value);
  decision.querySelector("button span").textContent = parts.join(" and ") || "Save";
}

// A note stays with its tab until it is saved: through a reload, a lost session or an outage.
const draftOf = (address) => `${document.body.dataset.person} ${address}`;
for (const banner of all("[data-saved]")) sessionStorage.removeItem(draftOf(banner.dataset.saved));

if (decision) {
  const draft = draftOf(decision.getAttribute("action"));
  decision.note.value ||= sessionStorage.getItem(draft) ?? "";
  decision.note.oninput = () => sessionStorage.setItem(draft, decision.note.value);
  document.addEventListener("change", ({ target }) => {
    if (target.value === "genuine" && decision.card?.value === "block") decision.card.checked = false;
    describeDecision();
  });
  describeDecision();

  // A second Enter would be refused as out of date, and hide that the first was saved.
  let sentAt = 0;
  decision.onsubmit = (event) => {
    if (Date.now() - sentAt < 3000) event.preventDefault();
    else sentAt = Date.now();
  };
}

const claim = one("[data-lapses-in]");
if (claim) {
  setTimeout(() => {
    claim.hidden = true;
    claim.nextElementSibling.hidden = false;
  }, claim.dataset.lapsesIn * 1000);
}

async function showRelated(link) {
  const answer = await fetch(link.href);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const found = page.querySelector("#related");
  if (found) one("#related").replaceWith(found);
}
if (decision && one("#related > a")) showRelated(one("#related > a"));
