// Commands and event IDs, each with a button that copies it.

// navigator.clipboard is missing on plain HTTP, which is how many CI servers show their files.
function copyText(text) {
  const field = html("textarea.offscreen", { readonly: "" }, text);
  document.body.append(field);
  field.focus({ preventScroll: true });
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  return copied;
}

function copyButton(label, text) {
  const button = html("button.copy", { type: "button", "aria-live": "polite", click }, label);
  function click() {
    button.textContent = copyText(text) ? "Copied" : "Could not copy";
    button.focus({ preventScroll: true });
    setTimeout(() => (button.textContent = label), 1500);
  }
  return button;
}

function commandBlock(purpose, command) {
  const parts = command.split(/( )/).map((word) => (word === " " ? word : html(word === "PIPELINE_FILE" ? "mark" : "span", word)));
  return html("div.offer", purpose && html("small", purpose), html("div.command", html("pre", html("code", parts)), copyButton("Copy", command)));
}

const findingsCommand = (data, { select }) => `${data.export} findings${select ?? ""}`;

const withCode = (text) => text.split("`").map((part, i) => (i % 2 === 1 ? html("code", part) : part));

// Advice may name a command in backticks, with PACKET for the packet's path.
function commandsIn(data, advice) {
  return [...advice.matchAll(/`paritydrill (export|inspect)(?: PACKET)?( findings)?`/g)].map(([, verb, rest = ""]) => commandBlock(null, data[verb] + rest));
}

function eventIds({ ids, idCount }, most) {
  const shown = ids.slice(0, most);
  const rest = idCount - shown.length;
  return html("div.ids", shown.map((id) => html("code", id)), rest > 0 && html("small", `and ${figure(rest)} more`),
    idCount > 1 && ids.length === idCount && copyButton(`Copy all ${figure(idCount)} IDs`, ids.join("\n")));
}
