for (const canvas of document.querySelectorAll(".canvas")) {
  const scroller = canvas.querySelector(".scroller");
  const button = canvas.querySelector("button");

  // Pointing at a node picks out its links.
  canvas.addEventListener("pointerover", (event) => {
    const node = event.target.closest("[data-node]")?.dataset.node;
    for (const link of canvas.querySelectorAll("[data-ends]")) {
      link.classList.toggle("lit", link.dataset.ends.split(" ").includes(node));
    }
  });

  // A drawing that is too large for the page scrolls, starting at the query or the root.
  const centre = () => {
    const node = canvas.querySelector("[data-role=query]") ?? canvas.querySelector("[data-node]");
    const inner = node.getBoundingClientRect();
    const outer = scroller.getBoundingClientRect();
    scroller.scrollBy(
      (inner.left + inner.right - outer.left - outer.right) / 2,
      (inner.top + inner.bottom - outer.top - outer.bottom) / 2,
    );
  };
  if (scroller.scrollWidth > scroller.clientWidth || scroller.scrollHeight > 1600) {
    scroller.classList.add("large");
    button.hidden = false;
    centre();
  }
  button.addEventListener("click", () => {
    button.textContent = scroller.classList.toggle("whole") ? "Zoom in" : "Show all";
    centre();
  });
}
