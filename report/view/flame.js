// Draws the call tree as a flame graph, with the callers on top. Each box is a button.
for (const figure of document.querySelectorAll(".flame")) {
  const root = JSON.parse(figure.querySelector("script").textContent);
  const area = figure.querySelector(".boxes");
  const status = figure.querySelector("[role=status]");
  const narrowest = 0.002;
  let zoomed = root;

  const adopt = (node) => {
    for (const child of (node.children ??= [])) {
      child.parent = node;
      adopt(child);
    }
  };
  // The narrow children of the zoomed box are kept, so that the keyboard reaches every box.
  const shown = (node) => node.children.filter((child) => node === zoomed || child.time >= narrowest * zoomed.time);
  const describe = (node) => `${node.name}: ${node.detail}`;

  const button = (node) => {
    const box = document.createElement("button");
    Object.assign(box, { type: "button", textContent: node.name, title: describe(node), tabIndex: -1, node });
    box.setAttribute("aria-label", describe(node));
    box.style.setProperty("--colour", `var(--${node.kind})`);
    return (node.box = box);
  };
  const branch = (node, share) => {
    const [whole, row] = [document.createElement("div"), document.createElement("div")];
    whole.style.width = `${100 * share}%`;
    row.className = "row";
    for (const child of shown(node)) row.append(branch(child, child.time / (node.time || 1)));
    whole.append(button(node), row);
    return whole;
  };
  const draw = (node) => {
    zoomed = node;
    area.replaceChildren(branch(node, 1));
    for (let above = node.parent; above; above = above.parent) {
      area.prepend(button(above));
      above.box.className = "above";
    }
    node.box.tabIndex = 0;
    status.textContent = describe(node);
  };
  const zoom = (node) => {
    draw(node);
    node.box.focus();
  };

  area.addEventListener("click", ({ target }) => target.node && zoom(target.node));
  area.addEventListener("focusin", ({ target }) => {
    for (const box of area.querySelectorAll("[tabindex='0']")) box.tabIndex = -1;
    target.tabIndex = 0;
    status.textContent = describe(target.node);
  });
  area.addEventListener("keydown", (event) => {
    const node = event.target.node;
    const drawn = (parent) => (parent?.children ?? []).filter((child) => child.box?.isConnected);
    const beside = (step) => drawn(node.parent)[drawn(node.parent).indexOf(node) + step];
    const moves = { ArrowUp: node.parent, ArrowDown: drawn(node)[0], ArrowLeft: beside(-1), ArrowRight: beside(1) };
    if (event.key === "Escape") zoom(root);
    else if (event.key in moves) moves[event.key]?.box.focus();
    else return;
    event.preventDefault();
  });
  adopt(root);
  draw(root);
}
